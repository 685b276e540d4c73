#!/usr/bin/env bats
# Past a limit of docs/formats.md, the refusal is clear, and takes little time and memory.

load common
load training

# capped COMMAND...: with 400 MB for data, and 10 seconds of the processor.
capped() (ulimit -d 400000 -t 10 && exec "$@")

# A sound line, and then one without an end.
endless_line() { echo "$1" && printf 'u2 ' && tr '\0' 1 </dev/zero; }

@test "programs and scripts refuse a line of over 64 MB by its number" {
  local command
  for command in 'copy-int-vector ark:- ark:out' 'train-ngram-lm - out' \
    'copy-feats --config=/dev/stdin ark:in ark:out' 'utils/utt2spk_to_spk2utt.pl'; do
    # shellcheck disable=SC2086 # The command has several words.
    run -1 capped $command < <(endless_line "$([[ $command == *config* ]] && echo '#' || echo u1 1)")
    expect_output ':2' 'longer than 64 MB'
    [[ ! -e out ]]
  done
  run -1 capped net-initialize - out < <(endless_line '<Nnet>')
  expect_output 'standard input is longer than 64 MB'
}

@test "a line of 20 MB is read whole" {
  { printf 'u1 ' && head -c 20000000 /dev/zero | tr '\0' x && echo; } >text
  echo u1 >ids
  utils/filter_scp.pl ids text | cmp - text
  compute-wer --text ark:text ark:text | grep -F '%WER 0.00 [ 0 / 1,'
}

@test "an id without an end is refused" {
  run -1 capped copy-feats ark:- ark:out < <(tr '\0' x </dev/zero)
  expect_output 4096
}

@test "a matrix of 2^31 numbers is refused, and a smaller one takes memory only as it arrives" {
  printf 'huge \0BFM \4\0\0\1\0\4\0\x80\0\0' >feats
  run -1 capped copy-feats ark:feats ark:out
  expect_output huge '65536 x 32768' 'the limit is 2147483647'
  printf 'large \0BFM \4\0\0\1\0\4\xff\x7f\0\0' >feats
  run -1 capped copy-feats ark:feats ark:out
  expect_output large 'cut short'
}

@test "an utterance of an hour is left out of training, and named if scoring it does not fit" {
  add_utterance hour 360000 1 1 2
  run -0 capped train-ctc --config=train.conf ark:train.feats ark:train.labels init.nnet out.nnet
  expect_output 'skipping hour' '360000 frames' '--max-frames=12000'
  make_model 4 --cell-dim=64
  run -1 capped net-output-extract init.nnet ark:train.feats ark:scores
  expect_output hour 'out of memory' '360000 frames' transcribe
}

@test "n-grams may have 32 words, and not 33" {
  seq -s ' ' 40 | capped train-ngram-lm --order=32 - lm.arpa
  capped arpa2fst lm.arpa G.fst
  run -1 capped train-ngram-lm --order=33 /dev/null out
  expect_output order 32
  printf '%s\n' "\\data\\" 'ngram '{1..33}=2000000000 '\1-grams:' >lm.arpa
  run -1 capped arpa2fst lm.arpa out
  expect_output lm.arpa 'from 1 to 32'
}
