// Outputs that are folders or hold several arrays, on real files in a temporary folder.
#include "io/file/file.h"
#include "io/resume/claim.h"
#include "io/resume/journal.h"
#include "io/resume/partial_files.h"
#include "tests/unit/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

// This program replaces the calls that change names, so that it can die or fail at any one of them.
static int calls_until_kill;       // 0: never.
static const char *failing_source; // Renaming this fails.

static void count_call(void) {
    if (calls_until_kill > 0 && --calls_until_kill == 0)
        (void)raise(SIGKILL);
}

int rename(const char *from, const char *to) {
    count_call();
    if (!failing_source || strcmp(from, failing_source) != 0)
        return renameat(AT_FDCWD, from, AT_FDCWD, to);
    errno = EIO;
    return -1;
}

int unlink(const char *path) {
    count_call();
    return unlinkat(AT_FDCWD, path, 0);
}

int remove(const char *path) {
    return unlink(path) == 0 ? 0 : unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

static Error error;
static Warnings warnings;

static int enter_workspace(void **state) {
    (void)state;
    error = (Error){0};
    warnings = (Warnings){0};
    failing_source = NULL;
    return workspace_enter();
}

static int leave_workspace(void **state) {
    (void)state;
    return workspace_leave();
}

// The names that match, each followed by a space.
static Path matches(const char *pattern) {
    Path names = {0};
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return names;
    for (size_t i = 0; i < found.gl_pathc; i++)
        names = path_printf("%s%s ", names.text, found.gl_pathv[i]);
    globfree(&found);
    return names;
}

static void touch(const char *path) {
    int file = creat(path, 0666);
    assert_true(file >= 0 && close(file) == 0);
}

// A store is a folder with three files, whose names tell its version.
static void make_store(const char *folder, const char *version) {
    assert_int_equal(mkdir(folder, 0777), 0);
    assert_int_equal(mkdir(path_printf("%s/chunks", folder).text, 0777), 0);
    for (int i = 0; i < 3; i++)
        touch(path_printf("%s/chunks/%s.%d", folder, version, i).text);
}

static bool holds_store(const char *pattern, const char *version) {
    for (int i = 0; i < 3; i++)
        if (!matches(path_printf("%s/chunks/%s.%d", pattern, version, i).text).text[0])
            return false;
    return true;
}

static bool check_store(const void *context, Error *refusal) {
    const char *folder = context;
    return strcmp(matches(path_printf("%s/*", folder).text).text, "out/chunks ") == 0 ||
           error_refuse(refusal, "it holds other files");
}

static Claim folder_claim(uint64_t job, bool overwrite) {
    return claim_new(&(ClaimSpec){.output = "out",
                                  .overwrite = overwrite,
                                  .job_fingerprint = job,
                                  .ranks = 1,
                                  .check_older_folder = check_store,
                                  .context = "out"});
}

static bool publish(Claim *claim) {
    bool ok = claim_publish(claim, &(Losses){0}, &warnings, &error);
    claim_release(claim);
    return ok;
}

// Takes the claim and writes the new store, as a writer would.
static Claim write_store(bool overwrite) {
    Claim claim = folder_claim(1, overwrite);
    assert_true(claim_take(&claim, &warnings, &error));
    if (!claim.state.stamp) {
        assert_true(file_remove_tree("out.partial", &error));
        make_store("out.partial", "new");
    }
    return claim;
}

static void assert_error(const char *words) {
    assert_non_null(strstr(error.message, words));
    error = (Error){0};
}

static void assert_refused(Claim claim, const char *words) {
    assert_false(claim_take(&claim, &warnings, &error));
    claim_release(&claim);
    assert_error(words);
}

static void assert_only_store(const char *version) {
    assert_string_equal(matches("out*").text, "out ");
    assert_string_equal(matches("out/chunks/*.0").text,
                        path_printf("out/chunks/%s.0 ", version).text);
    assert_true(holds_store("out", version));
}

static void a_folder_gets_its_name_only_when_whole(void **state) {
    (void)state;
    Claim claim = write_store(false);
    assert_string_equal(matches("out*").text, "out.partial out.partial.state ");
    assert_true(publish(&claim));
    assert_only_store("new");
}

static void an_older_folder_needs_overwrite_and_must_be_vouched_for(void **state) {
    (void)state;
    make_store("out", "old");
    assert_refused(folder_claim(1, false), "--overwrite");
    touch("out/thesis.tex");
    assert_refused(folder_claim(1, true), "other files");
    assert_only_store("old");
}

static void a_file_added_during_the_run_is_kept(void **state) {
    (void)state;
    make_store("out", "old");
    Claim claim = write_store(true);
    touch("out/thesis.tex");
    assert_false(publish(&claim));
    assert_error("other files");
    assert_string_equal(matches("out/*").text, "out/chunks out/thesis.tex ");
}

static void nothing_of_another_kind_or_owner_is_replaced(void **state) {
    (void)state;
    touch("out");
    assert_refused(folder_claim(1, true), "is a file; name a folder");
    assert_int_equal(unlink("out"), 0);
    make_store("out.partial", "theirs");
    assert_refused(folder_claim(1, true), "out.partial");
    assert_true(holds_store("out.partial", "theirs"));
}

static void links_are_replaced_and_not_followed(void **state) {
    (void)state;
    make_store("kept", "old");
    assert_int_equal(symlink("kept", "out"), 0);
    for (int round = 0; round < 2; round++) { // The second replaces a folder with a link in it.
        Claim claim = write_store(true);
        assert_true(publish(&claim));
        assert_only_store("new");
        assert_true(holds_store("kept", "old"));
        assert_int_equal(symlink("../../kept", "out/chunks/link"), 0);
    }
}

static void a_failed_rename_puts_the_older_folder_back(void **state) {
    (void)state;
    make_store("out", "old");
    Claim claim = write_store(true);
    failing_source = "out.partial";
    assert_false(publish(&claim));
    assert_error("cannot rename");
    assert_only_store("old");
}

// Replaces an old store in a child process. False if it finished before the call that kills it.
static bool kill_while_replacing(int call) {
    assert_true(file_remove_tree("out", &error));
    make_store("out", "old");
    pid_t child = fork();
    if (child == 0) {
        Claim claim = write_store(true);
        calls_until_kill = call;
        _exit(publish(&claim) ? 0 : 1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || WTERMSIG(status) == SIGKILL);
    return status != 0;
}

static void after_any_kill_the_same_job_finishes(void **state) {
    (void)state;
    int call = 1;
    for (; kill_while_replacing(call); call++) {
        assert_true(holds_store("out", "new") ||
                    (holds_store("out.partial", "new") &&
                     (holds_store("out", "old") || holds_store("out.older-*", "old"))));
        Claim claim = write_store(true);
        assert_true(publish(&claim));
        assert_only_store("new");
    }
    assert_true(call > 8); // Three renames, and five removals in the older store.
    assert_only_store("new");
    assert_string_equal(warnings.text, "");
}

static void after_any_kill_another_job_finds_one_whole_output(void **state) {
    (void)state;
    for (int call = 1; kill_while_replacing(call); call++) {
        Claim claim = folder_claim(2, true);
        assert_true(claim_take(&claim, &warnings, &error));
        claim_release(&claim);
        assert_only_store(call <= 2 ? "old" : "new");
    }
}

static void an_older_folder_is_kept_if_another_took_its_name(void **state) {
    (void)state;
    assert_true(kill_while_replacing(2));
    make_store("out", "theirs");
    assert_refused(folder_claim(1, true), "out.older-");
    assert_true(holds_store("out", "theirs") && holds_store("out.older-*", "old"));
}

enum { ARRAYS = 3, RANKS = 2 };

static Claim take_arrays(uint64_t job, int arrays) {
    Claim claim = claim_new(&(ClaimSpec){.output = "out",
                                         .overwrite = true,
                                         .job_fingerprint = job,
                                         .ranks = RANKS,
                                         .extra_arrays = arrays - 1});
    assert_true(claim_take(&claim, &warnings, &error));
    return claim;
}

// All have one layout, so only their numbers keep their journals apart.
static JournalledArray output_array(const Claim *claim, int index) {
    return (JournalledArray){.output = "out",
                             .state = &claim->state,
                             .number = ARRAY_OUTPUT - index,
                             .whole = {.count = {1, 1, 1, 1, 1, 100}}};
}

static int64_t stored_voxels(const Claim *claim, int index) {
    JournalledArray array = output_array(claim, index);
    StoredWork work = {0};
    assert_true(journal_read_all(&array, &work, &error));
    int64_t voxels = work.voxels;
    stored_work_free(&work);
    return voxels;
}

static bool sync_data(const void *path, Error *failure) {
    return file_sync_path(path, failure);
}

static void store_voxels(const Claim *claim, int index, int rank, int64_t count) {
    JournalledArray array = output_array(claim, index);
    Journal *journal =
        journal_open(&array, rank, (ArraySync){sync_data, "out.partial", false}, &error);
    assert_non_null(journal);
    Box box = {{0, 0, 0, 0, 0, rank * INT64_C(50)}, {1, 1, 1, 1, 1, count}};
    assert_true(journal_add_box(journal, &box, &(Losses){0}, &error));
    assert_true(journal_flush(journal, &error));
    journal_close(journal);
}

// Leaves nothing stored of the first array, 7 voxels of the second and 5 + 6 of the third.
static void stop_with_arrays(void) {
    Claim claim = take_arrays(1, ARRAYS);
    touch("out.partial");
    for (int i = 0; i < ARRAYS; i++)
        assert_int_equal(stored_voxels(&claim, i), 0);
    store_voxels(&claim, 1, 0, 7);
    store_voxels(&claim, 2, 0, 5);
    store_voxels(&claim, 2, 1, 6);
    claim_release(&claim);
}

static void each_array_continues_from_its_own_journals(void **state) {
    (void)state;
    stop_with_arrays();
    assert_int_equal(rename("out.partial.array.1.journal.0", "out.partial.journal.0"), 0);
    Claim claim = take_arrays(1, ARRAYS);
    assert_int_equal(stored_voxels(&claim, 0), 0); // Another array's journal counts for nothing.
    assert_int_equal(stored_voxels(&claim, 2), 11);
    assert_true(publish(&claim));
    assert_string_equal(matches("out*").text, "out ");
}

static void a_job_with_fewer_arrays_removes_all_journals(void **state) {
    (void)state;
    for (int damaged = 0; damaged < 2; damaged++) {
        stop_with_arrays();
        if (damaged)
            assert_int_equal(truncate("out.partial.state", 20), 0);
        Claim claim = take_arrays(2, 1);
        assert_string_equal(matches("out*").text, "out.partial.state ");
        claim_release(&claim);
    }
}

#define WITH_FILES(test) cmocka_unit_test_setup_teardown(test, enter_workspace, leave_workspace)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FILES(a_folder_gets_its_name_only_when_whole),
        WITH_FILES(an_older_folder_needs_overwrite_and_must_be_vouched_for),
        WITH_FILES(a_file_added_during_the_run_is_kept),
        WITH_FILES(nothing_of_another_kind_or_owner_is_replaced),
        WITH_FILES(links_are_replaced_and_not_followed),
        WITH_FILES(a_failed_rename_puts_the_older_folder_back),
        WITH_FILES(after_any_kill_the_same_job_finishes),
        WITH_FILES(after_any_kill_another_job_finds_one_whole_output),
        WITH_FILES(an_older_folder_is_kept_if_another_took_its_name),
        WITH_FILES(each_array_continues_from_its_own_journals),
        WITH_FILES(a_job_with_fewer_arrays_removes_all_journals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
