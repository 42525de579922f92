// SPDX-License-Identifier: MIT
/*
 * find-words WORDS FILE: WORDS holds 8-byte strings, none of them zero. Prints the offset and the
 * hex digits of each occurrence of one in FILE, at any alignment.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define WORD sizeof(uint64_t)
#define FILTER_BITS 24

static uint8_t filter[1 << (FILTER_BITS - 3)];

static void *map(const char *path, size_t *size)
{
	int file = open(path, O_RDONLY);
	struct stat status;
	void *content;

	if (file < 0 || fstat(file, &status))
		err(1, "%s", path);
	*size = (size_t)status.st_size;
	content = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
	if (content == MAP_FAILED)
		err(1, "%s", path);
	return content;
}

static uint32_t slot(uint64_t word)
{
	return (uint32_t)(word * 0x9e3779b97f4a7c15 >> (64 - FILTER_BITS));
}

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, WORD);
}

int main(int argc, char **argv)
{
	size_t count, size;
	const uint8_t *bytes;
	uint64_t *words;

	if (argc != 3)
		errx(2, "usage: find-words WORDS FILE");
	words = map(argv[1], &count);
	count /= WORD;
	bytes = map(argv[2], &size);
	qsort(words, count, WORD, compare);
	for (size_t i = 0; i < count; i++)
		filter[slot(words[i]) / 8] |= 1 << slot(words[i]) % 8;

	for (size_t at = 0; at + WORD <= size; at++) {
		uint64_t word;

		memcpy(&word, bytes + at, WORD);
		if (!word || !(filter[slot(word) / 8] >> slot(word) % 8 & 1) ||
		    !bsearch(&word, words, count, WORD, compare))
			continue;
		printf("%zu ", at);
		for (size_t i = 0; i < WORD; i++)
			printf("%02x", bytes[at + i]);
		putchar('\n');
	}
	return 0;
}
