// Counts the words of a made-up text, and is slow for a reason that one line of a profile shows.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 120000, MOST_DISTINCT = 16 * 16 * 16, LETTERS = 3 };

struct entry {
	char word[LETTERS + 1];
	int count;
};

static struct entry entries[MOST_DISTINCT];
static size_t entry_count;

static void make_word(unsigned *seed, char *word)
{
	for (int i = 0; i < LETTERS; i++)
		word[i] = (char)('a' + rand_r(seed) % 16);
	word[LETTERS] = '\0';
}

__attribute__((noinline)) static struct entry *find_entry(const char *word)
{
	for (size_t i = 0; i < entry_count; i++)
		if (strcmp(entries[i].word, word) == 0) // A hash table would do.
			return &entries[i];
	strcpy(entries[entry_count].word, word);
	return &entries[entry_count++];
}

__attribute__((noinline)) static void count_words(void)
{
	unsigned seed = 1;
	for (int i = 0; i < WORDS; i++) {
		char word[LETTERS + 1];
		make_word(&seed, word);
		find_entry(word)->count++;
	}
}

static int by_falling_count(const void *a, const void *b)
{
	return ((const struct entry *)b)->count - ((const struct entry *)a)->count;
}

int main(void)
{
	count_words();
	qsort(entries, entry_count, sizeof(*entries), by_falling_count);
	printf("The commonest of %zu words is '%s'.\n", entry_count, entries[0].word);
	return 0;
}
