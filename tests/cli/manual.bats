#!/usr/bin/env bats
# The manual's links and its table of contents.

load common

check_links() {
  perl "$BATS_TEST_DIRNAME/check-links.pl" "$@"
}

@test "every relative link and anchor in the Markdown files resolves" {
  cd "$OSSICLE_ROOT"
  local pages
  mapfile -t pages < <(find docs egs/*/local src steps tests tools utils -name '*.md')
  check_links ./*.md "${pages[@]}"
}

@test "docs/README.md lists every page" {
  cd "$OSSICLE_ROOT/docs"
  local page
  for page in *.md; do
    [[ $page == README.md ]] || grep -q "^| \[[^]]*\]($page) |" README.md || echo "$page"
  done >"$BATS_TEST_TMPDIR/unlisted"
  diff /dev/null "$BATS_TEST_TMPDIR/unlisted"
}

# shellcheck disable=SC2016 # The backquotes are Markdown's.
@test "the link checker names dead links, and only those" {
  write_lines docs/a.md '# Title' '## EESEN'\''s `net-x`, 2.0' '## Title' '```' '# Comment' '[a](code.md)' '```'
  write_lines b.md '[a](docs/a.md#eesens-net-x-20) [b](docs/a.md#title-1) [c](https://example.org/x)' \
    '`[d](code.md)` [e](docs) [a wrapped' 'link](gone.md) [f](docs/a.md#comment)' '[g](#title)'
  run -1 check_links b.md docs/a.md
  expect_lines - 'b.md:3: gone.md: no such file' 'b.md:3: docs/a.md#comment: no such heading' \
    'b.md:4: #title: no such heading' <<<"$output"
}
