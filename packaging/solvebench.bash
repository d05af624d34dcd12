# Bash completion for solvebench. Names and flags come from the program, so they never go stale.
# shellcheck shell=bash

_solvebench() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words=
    if [ "$COMP_CWORD" = 1 ]; then
        words="--help --version $("$program" --help | awk '/^  [a-z]/ { print $1 }')"
    elif [[ $word == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')
    else
        case $previous in
        --backend) words=$("$program" list backends 2>/dev/null | awk '{ print $1 }') ;;
        --method) words="all default $("$program" list methods | awk '/^[a-z]/ { print $2 }')" ;;
        --precision) words="f64 f32" ;;
        --suite) words="quick full filled headline" ;;
        --across) words=backend ;;
        --compile) words="sm_90 gfx90a" ;;
        -*) ;;
        *)
            case $command in
            list) words="backends problems methods figures" ;;
            run | solve | emit) words=$("$program" list problems | awk '{ print $1, $2 }') ;;
            check) words=$("$program" list problems | awk '{ print $1 }') ;;
            reproduce) words="all $("$program" list figures | awk '{ print $1 }')" ;;
            esac
            ;;
        esac
    fi
    # Only the last item of a list such as openmp,op is completed.
    local last=${word##*,}
    mapfile -t COMPREPLY < <(compgen -P "${word%"$last"}" -W "$words" -- "$last" | sort -u)
}

complete -o default -F _solvebench solvebench
