// SPDX-License-Identifier: MIT
#include "verifier/report/markup.h"

#include <stdarg.h>
#include <string.h>

#include "verifier/report/names.h"
#include "verifier/report/phrase.h"

/* Patterns as well as colours tell the states apart, for print and for colour-blind readers. */
static const char style[] =
	":root{color-scheme:light dark;--paper:#fff;--ink:#1c2128;--faint:#59636e;--rule:#d1d9e0;"
	"--panel:#f6f8fa;--good:#1a7f37;--bad:#cf222e;--open:#9a6700;--unknown:#8250df}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--paper:#0d1117;--ink:#e6edf3;"
	"--faint:#9198a1;--rule:#3d444d;--panel:#151b23;--good:#3fb950;--bad:#ff7b72;"
	"--open:#d29922;--unknown:#bc8cff}}\n"
	"*{box-sizing:border-box;print-color-adjust:exact}\n"
	"body{margin:0 auto;padding:1.5rem 1rem 3rem;max-width:62rem;background:var(--paper);"
	"color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1{font-size:1.6rem;line-height:1.25;margin:.1rem 0 .5rem}\n"
	"h2{font-size:1.15rem;margin:2rem 0 .6rem}h3{font-size:1rem;margin:0 0 .5rem}\n"
	"h1,h3 b{color:var(--tone)}h3 span{font-weight:400}p{margin:.3rem 0}.story{display:list-item;margin-left:1.2rem}\n"
	".intact{--tone:var(--good)}.tampered{--tone:var(--bad)}.incomplete{--tone:var(--open)}"
	".unverifiable{--tone:var(--unknown)}.accepted{--tone:var(--faint)}\n"
	"header,article{border:1px solid var(--rule);border-left:5px solid var(--tone);"
	"border-radius:6px;padding:.8rem 1rem;margin:.7rem 0;break-inside:avoid}\n"
	"header{background:var(--panel)}.faint,dt,th,figcaption,h3 span{color:var(--faint)}\n"
	"dl{display:grid;grid-template-columns:7.5rem minmax(0,1fr);gap:.15rem .8rem;margin:0}"
	"dt{grid-column:1}dd{grid-column:2;margin:0}\n"
	"code{font:13px/1.5 ui-monospace,monospace}\n"
	"table{border-collapse:collapse;width:100%}th{text-align:left;font-weight:400}"
	"td,th{padding:.3rem .8rem .3rem 0;border-bottom:1px solid var(--rule);vertical-align:top}"
	"th,.short{white-space:nowrap}\n"
	"figure{margin:0 0 .8rem}.timeline{display:flex;height:2rem;border-radius:4px;overflow:hidden}"
	".timeline i{flex:1 1 0;min-width:1px}.timeline i:not(.authentic){min-width:3px}\n"
	"figcaption{display:flex;flex-wrap:wrap;justify-content:space-between;gap:0 1rem;"
	"font-size:.85rem;margin-top:.3rem}"
	"figcaption i{display:inline-block;width:.8rem;height:.8rem;margin:0 .3rem -.1rem .6rem}\n"
	".authentic{background:var(--good)}"
	".damaged{background:repeating-linear-gradient(90deg,var(--bad) 0 6px,#7d0b14 6px 8px)}"
	".unprotected{background:radial-gradient(#fff 0 1px,#57606a 1.5px) 0 0/6px 6px}"
	".unproven{background:repeating-linear-gradient(135deg,#e3b341 0 4px,#f8e9bd 4px 8px)}\n"
	"@media(max-width:36rem){dl,tr,td{display:block}dt{margin-top:.4rem}th{display:none}"
	"td{border:0;padding:0}tr{border-bottom:1px solid var(--rule);padding:.3rem 0}}\n";

static void write_as_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

void ql_markup(FILE *out, const char *markup, ...)
{
	va_list texts;

	va_start(texts, markup);
	for (; *markup; markup++) {
		if (*markup == '$')
			write_as_text(out, va_arg(texts, const char *));
		else
			fputc(*markup, out);
	}
	va_end(texts);
}

void ql_markup_head(FILE *out, const char *title)
{
	ql_markup(out,
		  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		  "<meta http-equiv=\"Content-Security-Policy\" "
		  "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		  "<title>QuickLog: $</title>\n",
		  title);
	fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", style);
}

/* An unproven span lasts until the next begins: the time between two boots belongs to it. */
static ql_time end_of(const struct ql_host_result *host, size_t index)
{
	const struct ql_span *span = &host->timeline[index];

	if (span->state == QL_SPAN_UNPROVEN && index + 1 < host->span_count &&
	    span[1].first_time > span->last_time)
		return span[1].first_time;
	return span->last_time;
}

static uint64_t duration(const struct ql_host_result *host, size_t index)
{
	ql_time start = host->timeline[index].first_time, end = end_of(host, index);

	return start && end > start ? end - start : 0;
}

/* Clocks step, so spans stand in the log's order, and only their widths come from the stamps. */
static void write_spans(FILE *out, const struct ql_host_result *host)
{
	struct ql_phrase phrase;
	uint64_t longest = 1;

	for (size_t i = 0; i < host->span_count; i++)
		if (duration(host, i) > longest)
			longest = duration(host, i);
	for (size_t i = 0; i < host->span_count; i++) {
		const struct ql_span *span = &host->timeline[i];

		ql_say(ql_phrase_reset(&phrase), "%s: ", ql_span_names[span->state]);
		ql_say_count(&phrase, span->records, "record");
		ql_say(&phrase, ", ");
		ql_say_times(&phrase, span->first_time, end_of(host, i));
		fprintf(out, "<i style=\"flex-grow:%u\"",
			(unsigned int)(10 + duration(host, i) * 1000 / longest));
		ql_markup(out, " class=\"$\" role=\"img\" title=\"$\"></i>\n",
			  ql_span_names[span->state], phrase.text);
	}
}

void ql_markup_timeline(FILE *out, const struct ql_host_result *host)
{
	struct ql_phrase phrase;

	if (!host->span_count)
		return;
	ql_markup(out, "<figure><div class=\"timeline\">\n");
	write_spans(out, host);
	ql_markup(out, "</div><figcaption><span>$</span><span>",
		  ql_say_time(ql_phrase_reset(&phrase), host->timeline[0].first_time));
	for (enum ql_span_state state = 0; state <= QL_SPAN_DAMAGED; state++)
		ql_markup(out, "<i class=\"$\"></i>$ ", ql_span_names[state], ql_span_names[state]);
	ql_markup(out, "</span><span>$</span></figcaption></figure>\n",
		  ql_say_time(ql_phrase_reset(&phrase),
			      host->timeline[host->span_count - 1].last_time));
}
