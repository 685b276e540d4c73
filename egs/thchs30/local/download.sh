#!/usr/bin/env bash
set -euo pipefail

usage="Usage: local/download.sh [OPTION...] CORPUS-DIR
Downloads THCHS-30 as CORPUS-DIR, and checks its sum. It does nothing if that is there.
  --url URL          a mirror of https://www.openslr.org/resources (default: that, then its mirrors)
  --checksums FILE   from md5sum or sha256sum, for an archive that differs from OpenSLR's
Example: local/download.sh downloads/data_thchs30"

url=
checksums=
# shellcheck source=utils/parse_options.sh
. utils/parse_options.sh
# shellcheck source=utils/lib/openslr.sh
. utils/lib/openslr.sh
(($# == 1)) || die_with_usage

download_folder 18/data_thchs30.tgz data_thchs30 "${1%/}" "Or get it another way, and give --corpus."
