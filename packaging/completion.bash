# shellcheck shell=bash
# Bash completion for volproc. Options come from the program's own help, so they cannot go stale.

_volproc() {
  local word=${COMP_WORDS[COMP_CWORD]} commands='convert plan info synth bench scaling' command=() choices
  if ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]]; then
    command=("${COMP_WORDS[1]}")
  fi
  local -A values=(
    [--backend]='auto cuda cpu'
    [--compression]='none gzip zstd bitshuffle-lz4'
    [--dtype]='uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64'
  )
  local before=${COMP_WORDS[COMP_CWORD - 1]}
  if [[ $word == -* ]]; then
    choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE '^ +--[a-z-]+')
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  elif [[ $before == --* && ${values[$before]:-} ]]; then
    mapfile -t COMPREPLY < <(compgen -W "${values[$before]}" -- "$word")
  elif ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(
      compgen -W "$commands" -- "$word"
      compgen -o plusdirs -f -X '!*.toml' -- "$word"
    )
  fi
}

complete -o default -o filenames -F _volproc volproc
