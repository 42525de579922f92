# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for quicklog. It reads the commands and options from --help, so it cannot fall behind.

_quicklog() {
	local program=$1 word=$2 previous=$3 name=("${COMP_WORDS[1]}") commands help argument
	program=${program/#\~/$HOME}
	COMPREPLY=()

	commands=$("$program" --help 2>/dev/null |
		sed -En '/^Commands:/,/^Examples:/s/^  ([a-z-]+( [a-z-]+)?)  .*/\1/p')
	if [ "$COMP_CWORD" -eq 1 ]; then
		mapfile -t COMPREPLY < <(compgen -W "$(cut -d' ' -f1 <<<"$commands" | uniq)" -- "$word")
		return
	fi
	if [ "$COMP_CWORD" -eq 2 ]; then
		help=$(awk -v first="${name[0]}" '$1 == first { print $2 }' <<<"$commands")
		mapfile -t COMPREPLY < <(compgen -W "$help" -- "$word")
		[ ${#COMPREPLY[@]} -eq 0 ] || return 0
	elif grep -qxF -- "${name[0]} ${COMP_WORDS[2]}" <<<"$commands"; then
		name+=("${COMP_WORDS[2]}")
	fi

	# Bash splits --name=value into three words.
	[ "$word" != = ] || word=
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	help=$("$program" "${name[@]}" --help 2>/dev/null |
		sed -En '/^Options:/,/^Examples:/s/^  (--[a-z-]+)( [A-Z][^ ]*)?.*/\1\2/p')
	argument=$(awk -v option="$previous" '$1 == option { print $2 }' <<<"$help")

	case $argument:$word in
	:-*) mapfile -t COMPREPLY < <(compgen -W "$(cut -d' ' -f1 <<<"$help")" -- "$word") ;;
	DURATION:* | HEX:* | KIND:* | COMMAND:* | N:* | NAME:* | SECONDS:* | TIME:*) ;;
	DIR:*) mapfile -t COMPREPLY < <(compgen -d -- "$word") ;;
	*) mapfile -t COMPREPLY < <(compgen -f -- "$word") ;;
	esac
}

complete -o filenames -F _quicklog quicklog
