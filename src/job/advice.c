#include "src/job/advice.h"

#include "core/box.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 40, FURTHEST = 3 };

static bool letters_match(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps of neighbours.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int64_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = min_i64(min_i64(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !letters_match(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && letters_match(a[i - 1], b[j - 2]) &&
                letters_match(a[i - 2], b[j - 1]))
                cost[i][j] = min_i64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return (int)cost[a_length][b_length];
}

// FURTHEST + 1 where the two are unrelated. One within the other, as "file" in "filename", is near.
static int name_distance(const char *wrong, const char *name) {
    int wrong_length = (int)strnlen(wrong, LONGEST_NAME);
    int name_length = (int)strnlen(name, LONGEST_NAME);
    int distance = edit_distance(wrong, wrong_length, name, name_length);
    if (distance <= min_i64(FURTHEST, max_i64(wrong_length, name_length) * 2 / 5))
        return distance;
    bool nested = wrong_length >= 3 && name_length >= 3 &&
                  (strcasestr(wrong, name) || strcasestr(name, wrong));
    return nested ? FURTHEST : FURTHEST + 1;
}

Advice advice_start(const char *wrong) {
    return (Advice){.wrong = wrong, .distance = FURTHEST + 1};
}

void advice_offer(Advice *advice, const char *name) {
    size_t used = strlen(advice->choices);
    snprintf(advice->choices + used, sizeof advice->choices - used, "%s%s", used ? ", " : "", name);
    int distance = name_distance(advice->wrong, name);
    // Of float16, float32 and float64, none is the one that "float" means.
    if (distance == advice->distance)
        advice->nearest = NULL;
    if (distance < advice->distance) {
        advice->distance = distance;
        advice->nearest = name;
    }
}

Text advice_nearest(const Advice *advice) {
    Text question = {""};
    if (advice->nearest)
        snprintf(question.text, sizeof question.text, "did you mean '%.80s'? If not, ",
                 advice->nearest);
    return question;
}
