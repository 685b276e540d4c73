# shellcheck shell=bash

# lm_checksum FILE: prints a checksum of a language model that is the same plain or gzipped.
lm_checksum() {
  gzip -dcf <"$1" | cksum
}
