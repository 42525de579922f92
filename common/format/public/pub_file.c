// SPDX-License-Identifier: MIT
#include "common/format/public/pub_file.h"

#include <inttypes.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"

#define PIPED_BYTES_MAX (256U << 20)

struct ql_scanner ql_scanner_of(const void *text, size_t size)
{
	struct ql_scanner scanner = { text, (const char *)text + size };

	ql_scan_string(&scanner, "\xef\xbb\xbf");
	return scanner;
}

size_t ql_block_bytes(const struct ql_identity *identity)
{
	return (size_t)(identity->block_size + QL_BLOCK_EXTRA_POINTS) * QL_POINT_BYTES;
}

static bool scan_stock(struct ql_pub *pub, struct ql_scanner *text, struct ql_error *error)
{
	struct ql_stock *stock = reallocarray(pub->stocks, pub->stock_count + 1, sizeof(*stock));
	const struct ql_supply *before;
	struct ql_hash hash;
	uint64_t size;

	if (!stock)
		return ql_fail(error, NULL, "out of memory");
	pub->stocks = stock;
	stock += pub->stock_count;
	before = pub->stock_count ? &stock[-1].supply : NULL;
	if (!ql_scan_supply(text, pub->identity.log, before ? before->end : 0,
			    before ? &before->next : &pub->identity.key, &stock->supply, error))
		return false;
	size = (stock->supply.end - stock->supply.first) * ql_block_bytes(&pub->identity);
	if (size <= (uint64_t)(text->end - text->at))
		ql_hash_plain(text->at, size, &hash);
	if (size > (uint64_t)(text->end - text->at) ||
	    memcmp(&hash, &stock->supply.points, sizeof(hash)) != 0)
		return ql_fail(error, "copy the file again, byte for byte",
			       "the keys from block %" PRIu64 " on are damaged or cut short",
			       stock->supply.first);
	stock->points = (const uint8_t *)text->at;
	text->at += size;
	pub->stock_count++;
	return true;
}

static bool parse(struct ql_pub *pub, struct ql_error *error)
{
	struct ql_scanner text = ql_scanner_of(pub->bytes, pub->size);

	if (!ql_scan_identity(&text, &pub->identity, error))
		return false;
	if (pub->identity.scheme != QL_BAFI) {
		while (text.at < text.end)
			if (!ql_scan_line_end(&text))
				return ql_fail(error, "keep one key in a file, and nothing else",
					       "something follows the key");
		return true;
	}
	do
		if (!scan_stock(pub, &text, error))
			return false;
	while (text.at < text.end);
	return true;
}

bool ql_pub_parse(struct ql_pub *pub, const uint8_t *bytes, size_t size, struct ql_error *error)
{
	*pub = (struct ql_pub){ .bytes = bytes, .size = size };
	return parse(pub, error);
}

/* Mapped, because BAFi's may be large. A refill replaces the file, and so disturbs no mapping. */
static bool fetch(struct ql_pub *pub, const char *path)
{
	struct stat status;
	void *map = MAP_FAILED;
	int fd;

	if (stat(path, &status))
		return false;
	if (!S_ISREG(status.st_mode) || !status.st_size) {
		pub->memory = malloc(PIPED_BYTES_MAX);
		return pub->memory && ql_file_read(path, pub->memory, PIPED_BYTES_MAX, &pub->size);
	}
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return false;
	if (!fstat(fd, &status))
		map = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	pub->is_mapped = map != MAP_FAILED;
	pub->memory = pub->is_mapped ? map : NULL;
	pub->size = (size_t)status.st_size;
	return pub->is_mapped;
}

bool ql_pub_load(struct ql_pub *pub, const char *path, struct ql_error *error)
{
	*pub = (struct ql_pub){ 0 };
	if (!fetch(pub, path))
		return ql_fail(error, "check the path", "cannot read %s: %m", path);
	pub->bytes = pub->memory;
	if (parse(pub, error))
		return true;
	ql_error_prefix(error, "%s", path);
	return false;
}

void ql_pub_free(struct ql_pub *pub)
{
	if (pub->is_mapped)
		munmap(pub->memory, pub->size);
	else
		free(pub->memory);
	free(pub->stocks);
	*pub = (struct ql_pub){ 0 };
}

const uint8_t *ql_pub_block(const struct ql_pub *pub, uint64_t block)
{
	for (size_t i = 0; i < pub->stock_count; i++) {
		const struct ql_stock *stock = &pub->stocks[i];

		if (block < stock->supply.end)
			return stock->points +
			       (block - stock->supply.first) * ql_block_bytes(&pub->identity);
	}
	return NULL;
}
