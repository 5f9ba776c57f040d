// The one source file that knows toml++.
#include "src/job/limits.h"
#include "src/job/toml_library.h"
#include "src/job/tree.h"

#include <algorithm>
#include <cctype>
#include <climits>
#include <new>
#include <vector>

namespace {

struct Converter {
    const char *origin;
    Arena *arena;
    Error *error;

    const char *copy(std::string_view text, const Value *owner) const {
        if (text.find('\0') == std::string_view::npos)
            return arena_printf(arena, error, "%.*s", static_cast<int>(text.size()), text.data());
        (void)value_refuse(owner, error, "text cannot hold a NUL character; remove it");
        return nullptr;
    }

    bool make_items(ValueKind kind, size_t count, Value *value) const {
        value->kind = kind;
        value->count = static_cast<int>(count);
        value->items = static_cast<Value *>(arena_new(arena, count, sizeof(Value), error));
        return value->items != nullptr;
    }

    bool convert_list(const toml::array &list, int depth, Value *value) const {
        if (!make_items(VALUE_LIST, list.size(), value))
            return false;
        for (size_t i = 0; i < list.size(); i++)
            if (!convert(list[i], depth + 1, &value->items[i]))
                return false;
        return true;
    }

    bool convert_table(const toml::table &table, int depth, Value *value) const {
        if (!make_items(VALUE_TABLE, table.size(), value))
            return false;
        std::vector<std::pair<const toml::key *, const toml::node *>> members;
        for (auto &&[key, node] : table)
            members.emplace_back(&key, &node);
        std::sort(members.begin(), members.end(), [](const auto &a, const auto &b) {
            return a.first->source().begin < b.first->source().begin;
        });
        Value *item = value->items;
        for (auto [key, node] : members) {
            if (!convert(*node, depth + 1, item))
                return false;
            item->key = copy(key->str(), item);
            if (!item++->key)
                return false;
        }
        return true;
    }

    bool convert(const toml::node &node, int depth, Value *value) const {
        value->origin = origin;
        value->line = depth > 0 ? static_cast<int>(node.source().begin.line) : 0;
        if (depth > MAX_NESTING)
            return value_refuse(value, error,
                                "tables and lists nest more than %d deep, which no job needs; "
                                "check the brackets and dots",
                                MAX_NESTING);
        if (const auto *table = node.as_table())
            return convert_table(*table, depth, value);
        if (const auto *list = node.as_array())
            return convert_list(*list, depth, value);
        if (const auto *text = node.as_string()) {
            value->kind = VALUE_TEXT;
            value->text = copy(text->get(), value);
            return value->text != nullptr;
        }
        value->kind = node.is_number() ? VALUE_NUMBER : node.is_boolean() ? VALUE_BOOL : VALUE_DATE;
        value->is_integer = node.is_integer();
        if (const auto *integer = node.as_integer())
            value->number = static_cast<long double>(integer->get());
        else if (const auto *real = node.as_floating_point())
            value->number = real->get();
        else if (const auto *flag = node.as_boolean())
            value->number = flag->get() ? 1 : 0;
        return true;
    }
};

// Such a dot is a number's, or at least the last of its key, so it cannot deepen the recursion.
bool dot_ends_item(std::string_view after) {
    size_t end = after.find_first_not_of("0123456789eE+-_ ");
    return end != std::string_view::npos && (after[end] == ',' || after[end] == ']');
}

// Whether the dot before `after` lies inside quotes, as in "scan.h5", and so nests no key. It does
// if the next quote follows a letter or digit: only a closing quote can, in valid TOML.
bool dot_is_quoted(std::string_view after) {
    size_t end = after.substr(0, NAME_MAX).find_first_of("\"'=]\n");
    return end != std::string_view::npos && end > 0 && (after[end] == '"' || after[end] == '\'') &&
           std::isalnum(static_cast<unsigned char>(after[end - 1]));
}

bool check_dots(const char *origin, std::string_view text, Error *error) {
    int line = 1, dots = 0;
    for (size_t at = 0; at < text.size(); at++) {
        if (text[at] == '\n') {
            line++;
            dots = 0;
        } else if (text[at] == '.' && !dot_ends_item(text.substr(at + 1)) &&
                   !dot_is_quoted(text.substr(at + 1)) && ++dots > MAX_DOTS_ON_LINE) {
            return error_refuse(error, "%s:%d: a line may hold %d dots at most; break it up",
                                origin, line, MAX_DOTS_ON_LINE);
        }
    }
    return true;
}

const char *syntax_remedy(std::string_view fault) {
    static const std::pair<const char *, const char *> remedies[] = {
        {"utf-8", "save the job as UTF-8, and check that this is the job and not its data"},
        {"after '\\r'", "save the job with Unix or Windows line ends"},
        {"\\u00A0", "this is a no-break space, as web pages use; type a plain one"},
        {"escape sequence", "write paths with /, or put text that holds a \\ in single quotes"},
        {"unicode scalar", "write paths with /, or put text that holds a \\ in single quotes"},
        {"redefine", "give each key and heading once, and start each step with [[step]]"},
        {"representable", "write a number this large in quotes"},
        {"nested", "check the brackets, since no job nests this deep"},
    };
    for (auto [sign, remedy] : remedies)
        if (fault.find(sign) != std::string_view::npos)
            return remedy;
    return "write text in straight quotes, lists like [1, 2], numbers like 0.5, and comments "
           "after #";
}

} // namespace

bool tree_parse(const char *origin, const char *text, size_t length, Arena *arena, Value *root,
                Error *error) {
    *root = Value{};
    std::string_view document(text, length);
    try {
        return check_dots(origin, document, error) &&
               Converter{origin, arena, error}.convert(toml::parse(document), 0, root);
    } catch (const toml::parse_error &fault) {
        return error_refuse(error, "%s:%u: not valid TOML at column %u (%s); %s", origin,
                            fault.source().begin.line, fault.source().begin.column, fault.what(),
                            syntax_remedy(fault.description()));
    } catch (const std::exception &fault) {
        return error_fail(error, "%s: cannot parse the job (%s); check that memory is free", origin,
                          fault.what());
    }
}
