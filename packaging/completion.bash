# shellcheck shell=bash
# Bash completion for ration. Commands and flags come from the program's own --help.

# Adds to COMPREPLY what compgen finds for its arguments.
_ration_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

# Readline lists files itself when nothing is offered, and quotes them properly.
_ration_value() {
    case $1 in
    FILE) compopt -o default ;;
    DIR) compopt -o dirnames ;;
    esac
}

# _ration_argument HELP WORD: by the usage line, where "set|list" is a choice of words.
_ration_argument() {
    local usage=${1%%$'\n'*} choice='([a-z]+(\|[a-z]+)+)'
    if [[ $usage =~ $choice ]]; then
        local words=${BASH_REMATCH[1]}
        if ! [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " =~ \ ($words)\  ]]; then
            _ration_offer -W "${words//|/ }" -- "$2"
            return
        fi
    fi
    if [[ $usage =~ POLICY|FILE|LOG|DIR ]]; then
        compopt -o default
    fi
}

_ration() {
    local program=${1/#\~\//$HOME/} word=$2 before=$3 help
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $before == help ]]; then
        help=$("$program" --help 2>/dev/null)
        _ration_offer -W "$(sed -En 's/^  ([a-z-]+)  .*/\1/p' <<<"$help") help" -- "$word"
        return
    fi

    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
    local flags=${help#*$'\n'Flags:}
    # Bash splits --state=x into three words, and --state= into two.
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $before == --* && $flags =~ $'\n  '(-.,\ )?"$before "([A-Z]+) ]]; then
        _ration_value "${BASH_REMATCH[2]}"
    elif [[ $word == -* ]]; then
        _ration_offer -W "$(sed -En 's/^  (-., )?(--[a-z0-9-]+) .*/\2/p' <<<"$flags")" -- "$word"
    else
        _ration_argument "$help" "$word"
    fi
}

complete -F _ration ration
