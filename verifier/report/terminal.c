// SPDX-License-Identifier: MIT
#include "verifier/report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEFAULT_COLUMNS 80

struct ql_terminal ql_terminal_of(FILE *stream)
{
	const char *no_colour = getenv("NO_COLOR");
	const char *type = getenv("TERM");
	struct ql_terminal terminal = { 0 };
	struct winsize size;

	if (!isatty(fileno(stream)))
		return terminal;
	terminal.columns = DEFAULT_COLUMNS;
	if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col)
		terminal.columns = size.ws_col;
	terminal.takes_escapes = !type || strcmp(type, "dumb") != 0;
	terminal.wants_colour = terminal.takes_escapes && !(no_colour && *no_colour);
	return terminal;
}
