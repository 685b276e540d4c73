# shellcheck shell=bash
# The part of parse_options.sh that sources the files in $_option_configs. They are shell files, as in
# Kaldi, so they run outside any function. But a line that would have no effect is an error: each
# variable that they set must be an option, be exported, or be used by one of them.
# shellcheck disable=SC2154 # parse_options.sh sets the list.

# _option_read_config FILE: prints it, with "num-jobs = 4" as "num_jobs=4" where that is an option.
_option_read_config() {
  local _line _assignment='^[[:blank:]]*([a-z][a-z0-9_-]*)[[:blank:]]*=[[:blank:]]*([^#;[:blank:]].*)'
  local _text
  [[ -r $1 && ! -d $1 ]] || die "cannot read the configuration file $1."
  _text=$(read_text "$1") || exit
  while IFS= read -r _line; do
    [[ $_line != --[a-z]* ]] ||
      die "$1 holds a program's options, but --config takes lines of name=value."
    if [[ $_line =~ $_assignment && -v ${BASH_REMATCH[1]//-/_} ]]; then
      _line=${BASH_REMATCH[1]//-/_}=${BASH_REMATCH[2]}
    fi
    printf '%s\n' "$_line"
  done <<<"$_text"
}

# _option_is_idle NAME: whether the current file sets that new variable, and nothing will read it.
_option_is_idle() {
  local _use='(\$\{?[#!]?|\(\(([^)]*[^[:alnum:]_)])?)'$1'([^[:alnum:]_]|$)'
  [[ ! -v _option_defaults[$1] && $_option_text =~ (^|[^[:alnum:]_])$1\+?= ]] &&
    [[ ! $_option_code =~ $_use && ! $(declare -p "$1") =~ ^declare\ -[a-zA-Z]*x ]]
}

declare -A _option_defaults=()
for _option_name in $(compgen -v); do _option_defaults[$_option_name]=${!_option_name-}; done

_option_texts=()
for _option_config in "${_option_configs[@]}"; do
  _option_texts+=("$(_option_read_config "$_option_config")") || exit
done
_option_code=$(printf '%s\n' "${_option_texts[@]}" | sed '/^[[:blank:]]*#/d')

_option_old_trap=$(trap -p ERR)
for _option_index in "${!_option_configs[@]}"; do
  _option_config=${_option_configs[_option_index]}
  _option_text=${_option_texts[_option_index]}
  _option_error=$("$BASH" -n 2>&1 <<<"$_option_text") ||
    die "$_option_config is not a shell file: ${_option_error#*: }"
  trap 'die "$_option_config: cannot run \"$BASH_COMMAND\". Write name=value, with the name of an" \
    "option, and put a value that has spaces in quotes."' ERR
  # A last line such as "[ -f x ] && nj=2" is no failure.
  eval "$_option_text"$'\n\n:'
  eval "${_option_old_trap:-trap - ERR}"

  for _option_name in $(compgen -v -X '_*'); do
    if [[ ${_option_defaults[$_option_name]-} =~ ^(true|false)$ ]]; then
      _option_set_boolean "$_option_name" "${!_option_name}" "$_option_config: $_option_name"
    elif _option_is_idle "$_option_name"; then
      die "$_option_config sets $_option_name, but there is no option --${_option_name//_/-}. See --help."
    fi
  done
done
unset -f _option_read_config _option_is_idle
