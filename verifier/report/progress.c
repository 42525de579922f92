// SPDX-License-Identifier: MIT
#include "verifier/report/progress.h"

#include <inttypes.h>
#include <time.h>

#include "verifier/report/terminal.h"

#define QUIET_SECONDS 0.5
#define COUNT_SECONDS 0.1
#define BAR_CELLS 24
#define ERASE_LINE "\r\033[K"

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void ql_progress_start(struct ql_progress *progress, FILE *out)
{
	*progress = (struct ql_progress){
		.out = ql_terminal_of(out).takes_escapes ? out : NULL,
		.started = seconds_now(),
	};
}

static void format_bar(char bar[BAR_CELLS + 1], double share)
{
	for (int cell = 0; cell < BAR_CELLS; cell++)
		bar[cell] = cell < (int)(share * BAR_CELLS) ? '#' : '-';
	bar[BAR_CELLS] = '\0';
}

/* A bar that wraps could not be erased. */
static void draw(struct ql_progress *progress, const char *line)
{
	fprintf(progress->out, ERASE_LINE "%.*s", (int)ql_terminal_of(progress->out).columns - 1,
		line);
	fflush(progress->out);
	progress->drawn = true;
}

void ql_progress_update(void *context, uint64_t done, uint64_t total)
{
	struct ql_progress *progress = context;
	double elapsed = seconds_now() - progress->started;
	double megabytes = (double)done / 1e6;
	char bar[BAR_CELLS + 1];
	char line[128];

	if (!progress->out || elapsed < QUIET_SECONDS)
		return;
	if (done && total) {
		/* A live log can outgrow the size that it had at the start. */
		double share = done < total ? (double)done / (double)total : 1;

		format_bar(bar, share);
		snprintf(line, sizeof(line), "Verifying [%s] %3.0f%%  %.0f MB, %.0f s left", bar,
			 share * 100, megabytes, elapsed * (1 - share) / share);
	} else {
		snprintf(line, sizeof(line), "Verifying: %.0f MB in %.0f s", megabytes, elapsed);
	}
	draw(progress, line);
}

void ql_progress_count(struct ql_progress *progress, const char *activity, uint64_t done,
		       uint64_t total, const char *things)
{
	double now = seconds_now();
	char bar[BAR_CELLS + 1], line[128];

	if (!progress->out || !total || now - progress->started < QUIET_SECONDS ||
	    now - progress->counted < COUNT_SECONDS)
		return;
	progress->counted = now;
	format_bar(bar, (double)done / (double)total);
	snprintf(line, sizeof(line), "%s [%s] %" PRIu64 " of %" PRIu64 " %s", activity, bar, done,
		 total, things);
	draw(progress, line);
}

void ql_progress_finish(struct ql_progress *progress)
{
	if (!progress->drawn)
		return;
	fputs(ERASE_LINE, progress->out);
	fflush(progress->out);
	progress->drawn = false;
}
