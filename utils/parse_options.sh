# shellcheck shell=bash
# Sets a script's variables from the options at the start of its arguments, and removes those from
# "$@". Give each option's variable a default, put the help text in $usage, then source this file.
#
#   --num-jobs 4, --num-jobs=4   sets $num_jobs, which must exist
#   --config FILE                sources FILE first, so that other options override it
#   --help                       prints $usage
#   --                           ends the options
#
# A variable whose default is true or false takes no other value, but takes those in any case.

# shellcheck source=utils/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# _option_set_boolean NAME VALUE WHAT: WHAT names the setting in an error.
_option_set_boolean() {
  [[ ${2,,} =~ ^(true|false)$ ]] || die "$3 takes true or false, not \"$2\"."
  printf -v "$1" %s "${2,,}"
}

_option_names=()
_option_values=()
_option_configs=()
while (($#)); do
  case $1 in
    --help | -h)
      printf '%s\n' "${usage:-${help_message:-${0##*/} has no help text.}}"
      exit 0
      ;;
    --)
      shift
      break
      ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --*) (($# > 1)) || die "the option $1 needs a value. See --help." ;;
    *) break ;;
  esac
  _option_name=${1#--}
  _option_name=${_option_name//-/_}
  _option_value=$2
  if [[ $_option_name == config ]]; then
    [[ -z $2 ]] || _option_configs+=("$2")
  elif ! [[ $_option_name =~ ^[a-zA-Z][a-zA-Z0-9_]*$ && -v $_option_name ]]; then
    die "there is no option $1. See --help."
  elif [[ ${!_option_name} =~ ^(true|false)$ ]]; then
    _option_set_boolean _option_value "$2" "the option $1"
  fi
  _option_names+=("$_option_name")
  _option_values+=("$_option_value")
  shift 2
done

# shellcheck source=utils/lib/source_configs.sh
((${#_option_configs[@]} == 0)) || . "$_utils_lib/source_configs.sh"

for _option_index in "${!_option_names[@]}"; do
  printf -v "${_option_names[_option_index]}" %s "${_option_values[_option_index]}"
done
unset "${!_option_@}"
unset -f _option_set_boolean
