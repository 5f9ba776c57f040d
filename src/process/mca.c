#include "src/process/mca.h"

#include "core/path.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The list runs from the last setting that was read to the first, so a later one takes precedence.
struct McaSetting {
    const McaSetting *next;
    char name[128], value[PATH_MAX];
};

// Adds the setting in a text of the form "name = value". Comments and other texts are passed over.
static void add_setting(McaSettings *settings, const char *text) {
    McaSetting found = {.next = settings->first};
    if (sscanf(text, " %127[a-zA-Z0-9_] = %4095[^\r\n]", found.name, found.value) != 2)
        return;
    for (size_t end = strlen(found.value); end > 0 && strchr(" \t", found.value[end - 1]);)
        found.value[--end] = '\0';
    McaSetting *setting = arena_new(&settings->arena, 1, sizeof *setting, &(Error){0});
    if (!setting) {
        settings->is_complete = false;
        return;
    }
    *setting = found;
    settings->first = setting;
}

static bool read_file(McaSettings *settings, const char *folder, const char *name) {
    FILE *file = fopen(path_printf("%s/%s", folder, name).text, "re");
    if (!file)
        return false;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);)
        add_setting(settings, line);
    bool is_read = !ferror(file);
    (void)fclose(file);
    return is_read;
}

// Open MPI keeps the site's files in etc/ under the prefix of the library that was loaded, unless
// the environment says that it has been moved. Debian's packages keep them in /etc/openmpi.
static Path site_folder(void) {
    const char *folder = getenv("OPAL_SYSCONFDIR"), *prefix = getenv("OPAL_PREFIX");
    if (folder)
        return path_printf("%s", folder);
    if (prefix)
        return path_printf("%s/etc", prefix);
    Dl_info library;
    char path[PATH_MAX];
    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library) || !realpath(library.dli_fname, path))
        return path_printf("%s", "");
    bool is_packaged = strncmp(path, "/usr/lib/", strlen("/usr/lib/")) == 0;
    return is_packaged ? path_printf("/etc/openmpi")
                       : path_printf("%s/../etc", path_folder(path).text);
}

void mca_read(McaSettings *settings) {
    static const char VARIABLE_PREFIX[] = "OMPI_MCA_";
    // These name other files to read. mpirun's --tune and -am set the last two.
    static const char *const redirections[] = {
        "mca_param_files", "mca_base_param_files", "mca_base_override_param_file",
        "mca_base_envar_file_prefix", "mca_base_param_file_prefix"};
    *settings = (McaSettings){.is_complete = true};
    Path site = site_folder();
    const char *home = getenv("HOME");
    // Every installation has this file, so its absence shows that the folder is the wrong one.
    if (!read_file(settings, site.text, "openmpi-mca-params.conf"))
        settings->is_complete = false;
    if (home)
        (void)read_file(settings, home, ".openmpi/mca-params.conf");
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0)
            add_setting(settings, *variable + strlen(VARIABLE_PREFIX));
    for (int i = 0; i < COUNT_OF(redirections); i++)
        if (mca_value(settings, redirections[i]))
            settings->is_complete = false;
    // Open MPI prints a warning for any variable that contradicts this file.
    const McaSetting *before = settings->first;
    (void)read_file(settings, site.text, "openmpi-mca-params-override.conf");
    for (const McaSetting *forced = settings->first; forced != before; forced = forced->next)
        if (strcmp(forced->name, "pml") == 0)
            settings->is_complete = false;
}

void mca_free(McaSettings *settings) {
    arena_free(&settings->arena);
    settings->first = NULL;
}

const char *mca_value(const McaSettings *settings, const char *name) {
    for (const McaSetting *setting = settings->first; setting; setting = setting->next)
        if (strcmp(setting->name, name) == 0)
            return setting->value;
    return NULL;
}

bool mca_has_prefix(const McaSettings *settings, const char *prefix) {
    for (const McaSetting *setting = settings->first; setting; setting = setting->next)
        if (strncmp(setting->name, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static bool names_component(const char *list, const char *component) {
    static const char SEPARATORS[] = "^, \t\"'";
    for (size_t length = 0; *(list += strspn(list, SEPARATORS)); list += length) {
        length = strcspn(list, SEPARATORS);
        if (!component || (length == strlen(component) && strncmp(list, component, length) == 0))
            return true;
    }
    return false;
}

bool mca_lists(const McaSettings *settings, const char *framework, const char *component) {
    const char *list = mca_value(settings, framework);
    return list && !strchr(list, '^') && names_component(list, component);
}

bool mca_allows(const McaSettings *settings, const char *framework, const char *component) {
    const char *list = mca_value(settings, framework);
    return !list || names_component(list, component) != (strchr(list, '^') != NULL);
}
