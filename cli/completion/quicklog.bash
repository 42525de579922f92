# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for quicklog. It reads the commands and options from --help, so it cannot fall behind.

_quicklog() {
	local program=$1 word=$2 previous=$3 help argument
	program=${program/#\~/$HOME}
	COMPREPLY=()

	if [ "$COMP_CWORD" -eq 1 ]; then
		help=$("$program" --help 2>/dev/null |
			sed -En '/^Commands:/,/^Examples:/s/^  ([a-z-]+) .*/\1/p')
		mapfile -t COMPREPLY < <(compgen -W "$help" -- "$word")
		return
	fi

	# Bash splits --name=value into three words.
	[ "$word" != = ] || word=
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
		sed -En '/^Options:/,/^Examples:/s/^  (--[a-z-]+)( [A-Z][^ ]*)?.*/\1\2/p')
	argument=$(awk -v option="$previous" '$1 == option { print $2 }' <<<"$help")

	case $argument:$word in
	:-*) mapfile -t COMPREPLY < <(compgen -W "$(cut -d' ' -f1 <<<"$help")" -- "$word") ;;
	HEX:* | N:* | NAME:* | SECONDS:*) ;;
	DIR:*) mapfile -t COMPREPLY < <(compgen -d -- "$word") ;;
	*) mapfile -t COMPREPLY < <(compgen -f -- "$word") ;;
	esac
}

complete -o filenames -F _quicklog quicklog
