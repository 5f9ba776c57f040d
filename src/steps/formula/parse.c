// A recursive descent. Each parse_ function reads one part of the grammar, and returns its
// expression, or NULL after an error.
#include "src/steps/formula/parse.h"

#include "src/job/limits.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Formula *formula;
    const Scope *scope;
    Error *error;
    FormulaToken token; // The next one to read.
    int depth;
} FormulaParser;

#define parser_refuse(parser, token, ...)                                                          \
    ((void)formula_refuse((parser)->formula, token, (parser)->error, __VA_ARGS__), NULL)

// From the loosest to the tightest. Only ** binds more tightly than a sign does.
typedef enum { LEVEL_COMPARISON, LEVEL_OR, LEVEL_AND, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_SIGN } Level;

static const struct {
    const char *spelling;
    Level level;
    OpCode code;
} OPERATORS[] = {
    {"<", LEVEL_COMPARISON, OP_LESS},
    {"<=", LEVEL_COMPARISON, OP_LESS_EQUAL},
    {">", LEVEL_COMPARISON, OP_GREATER},
    {">=", LEVEL_COMPARISON, OP_GREATER_EQUAL},
    {"==", LEVEL_COMPARISON, OP_EQUAL},
    {"!=", LEVEL_COMPARISON, OP_UNEQUAL},
    {"|", LEVEL_OR, OP_OR},
    {"&", LEVEL_AND, OP_AND},
    {"+", LEVEL_SUM, OP_ADD},
    {"-", LEVEL_SUM, OP_SUBTRACT},
    {"*", LEVEL_PRODUCT, OP_MULTIPLY},
    {"/", LEVEL_PRODUCT, OP_DIVIDE},
    {"%", LEVEL_PRODUCT, OP_MODULO},
};

// What to write in place of things that other languages have.
static const char *const REMEDIES[][2] = {
    {"^", "write ** for a power"},
    {"//", "write floor(a / b)"},
    {"=", "write == to compare; arguments have no names, and nothing is assigned"},
    {"and", "write (a) & (b)"},
    {"&&", "write (a) & (b)"},
    {"or", "write (a) | (b)"},
    {"||", "write (a) | (b)"},
    {"not", "write ~(a)"},
    {"!", "write ~(a)"},
    {"if", "write where(condition, a, b)"},
    {".", "write names without a prefix, as in log(v)"},
    {"[", "a formula sees one voxel, so crop or shift a source for any other"},
};

static Expression *refuse_unexpected(FormulaParser *parser, const char *expected) {
    const char *remedy = "correct it";
    for (int i = 0; i < COUNT_OF(REMEDIES); i++)
        if (token_is(parser->token, REMEDIES[i][0]))
            remedy = REMEDIES[i][1];
    if (parser->token.kind == TOKEN_END)
        return parser_refuse(parser, parser->token, "it ends where %s is expected; complete it",
                             expected);
    if (*parser->token.start & 0x80)
        remedy = "write it in ASCII";
    return parser_refuse(parser, parser->token, "%s is expected; %s", expected, remedy);
}

static FormulaToken parser_advance(FormulaParser *parser) {
    FormulaToken token = parser->token;
    parser->token = token_next(token);
    return token;
}

static bool parser_accept(FormulaParser *parser, const char *spelling) {
    if (!token_is(parser->token, spelling))
        return false;
    parser_advance(parser);
    return true;
}

// Reads the next token if it is an operator of that level.
static bool parser_accept_operator(FormulaParser *parser, Level level, OpCode *code,
                                   FormulaToken *token) {
    *token = parser->token;
    for (int i = 0; i < COUNT_OF(OPERATORS); i++)
        if (OPERATORS[i].level == level && parser_accept(parser, OPERATORS[i].spelling)) {
            *code = OPERATORS[i].code;
            return true;
        }
    return false;
}

static Expression *number_make(FormulaParser *parser, FormulaToken token, double number) {
    return expression_add(parser->formula, (Expression){EXPRESSION_NUMBER, token, .number = number},
                          parser->error);
}

// This and the next pass on an argument's failure.
static Expression *unary_make(FormulaParser *parser, OpCode code, FormulaToken token,
                              const Expression *value) {
    return value ? expression_apply(parser->formula, code, token, &value, 1, parser->error) : NULL;
}

static Expression *binary_make(FormulaParser *parser, OpCode code, FormulaToken token,
                               const Expression *left, const Expression *right) {
    if (!left || !right)
        return NULL;
    return expression_apply(parser->formula, code, token, (const Expression *[]){left, right}, 2,
                            parser->error);
}

// &, | and ~ are logical. They take no other numbers than a mask's, since whoever writes `v & 255`
// or `v > 1 & v < 5` means something else. With no `right`, this makes a ~.
static Expression *logic_make(FormulaParser *parser, OpCode code, FormulaToken token,
                              const Expression *left, const Expression *right) {
    const Expression *sides[] = {left, right ? right : left};
    bool is_loose = false;
    for (int i = 0; i < COUNT_OF(sides); i++) {
        bool is_mask = sides[i]->kind == EXPRESSION_SOURCE || sides[i]->kind == EXPRESSION_VOXEL;
        if (!sides[i]->is_truth && !is_mask)
            return parser_refuse(parser, token,
                                 "%c takes comparisons or masks, not numbers; put each comparison "
                                 "in parentheses, as in (v > 1) & (v < 5)",
                                 *token.start);
        is_loose |= is_mask || sides[i]->is_loose_logic;
    }
    Expression *made =
        binary_make(parser, code, token, left, right ? right : number_make(parser, token, 0));
    if (made)
        made->is_loose_logic = is_loose;
    return made;
}

static Expression *parse_comparison(FormulaParser *parser);

static Expression *parse_number(FormulaParser *parser) {
    FormulaToken token = parser_advance(parser);
    char *end;
    double number = strtod(token.start, &end);
    // strtod() would also take hexadecimal.
    if (end != token.start + token.length ||
        (int)strspn(token.start, "0123456789.eE+-") < token.length)
        return parser_refuse(parser, token,
                             "this is no number; write one like 12, 0.5 or 1e-3, with a * before "
                             "any name");
    return number_make(parser, token, number);
}

static Expression *parse_call(FormulaParser *parser) {
    FormulaToken name = parser_advance(parser);
    const Function *function = function_find(parser->formula, name, parser->error);
    if (!function)
        return NULL;
    parser_advance(parser);
    const Expression *arguments[MAX_ARGUMENTS] = {0};
    int count = 0;
    do {
        if (!(arguments[count++] = parse_comparison(parser)))
            return NULL;
    } while (count < function->argument_count && parser_accept(parser, ","));
    bool is_complete = count == function->argument_count;
    if (token_is(parser->token, is_complete ? "," : ")"))
        return parser_refuse(parser, parser->token,
                             "%s takes %d argument%s; give it just that many", function->name,
                             function->argument_count, function->argument_count > 1 ? "s" : "");
    if (!parser_accept(parser, ")"))
        return refuse_unexpected(parser, is_complete ? "an operator or ')'" : "an operator or ','");
    if (token_is(name, "clip"))
        return binary_make(parser, OP_MINIMUM, name,
                           binary_make(parser, OP_MAXIMUM, name, arguments[0], arguments[1]),
                           arguments[2]);
    return expression_apply(parser->formula, function->code, name, arguments, count, parser->error);
}

static Expression *parse_atom(FormulaParser *parser) {
    TokenKind kind = token_is(parser->token, "not") ? TOKEN_SYMBOL : parser->token.kind;
    if (kind == TOKEN_NUMBER)
        return parse_number(parser);
    if (kind == TOKEN_FUNCTION)
        return parse_call(parser);
    if (kind == TOKEN_NAME)
        return name_resolve(parser->formula, parser->scope, parser_advance(parser), parser->error);
    if (!parser_accept(parser, "("))
        return refuse_unexpected(parser, "a number, a name or '('");
    Expression *inner = parse_comparison(parser);
    if (!inner)
        return NULL;
    inner->is_loose_logic = false;
    return parser_accept(parser, ")") ? inner : refuse_unexpected(parser, "an operator or ')'");
}

static Expression *parse_signed(FormulaParser *parser);

// As in NumPy, three common exponents take a shorter way.
static Expression *parse_power(FormulaParser *parser) {
    Expression *base = parse_atom(parser);
    FormulaToken token = parser->token;
    if (!base || !parser_accept(parser, "**"))
        return base;
    const Expression *exponent = parse_signed(parser);
    double number = exponent && exponent->kind == EXPRESSION_NUMBER ? exponent->number : 0;
    if (number == 2 || number == 0.5)
        return unary_make(parser, number == 2 ? OP_SQUARE : OP_SQRT, token, base);
    if (number == -1)
        return binary_make(parser, OP_DIVIDE, token, number_make(parser, token, 1), base);
    return binary_make(parser, OP_POWER, token, base, exponent);
}

static Expression *parse_signs(FormulaParser *parser) {
    FormulaToken token = parser->token;
    if (!parser_accept(parser, "+") && !parser_accept(parser, "-") && !parser_accept(parser, "~"))
        return parse_power(parser);
    Expression *value = parse_signed(parser);
    if (!value || token_is(token, "+"))
        return value;
    if (token_is(token, "~"))
        return logic_make(parser, OP_EQUAL, token, value, NULL);
    return binary_make(parser, OP_MULTIPLY, token, value, number_make(parser, token, -1));
}

// Every kind of nesting passes through here, so this bounds the depth of the stack.
static Expression *parse_signed(FormulaParser *parser) {
    if (parser->depth > MAX_FORMULA_NESTING)
        return parser_refuse(parser, parser->token,
                             "it nests more than %d deep, which is the limit; split it into two "
                             "steps",
                             MAX_FORMULA_NESTING);
    parser->depth++;
    Expression *value = parse_signs(parser);
    parser->depth--;
    return value;
}

// Operators of one level, which group from the left.
static Expression *parse_level(FormulaParser *parser, Level level) {
    if (level == LEVEL_SIGN)
        return parse_signed(parser);
    Expression *left = parse_level(parser, level + 1);
    OpCode code;
    FormulaToken token;
    while (left && parser_accept_operator(parser, level, &code, &token)) {
        const Expression *right = parse_level(parser, level + 1);
        left = right && level <= LEVEL_AND ? logic_make(parser, code, token, left, right)
                                           : binary_make(parser, code, token, left, right);
    }
    return left;
}

// As in Python, a < b < c means that both comparisons hold.
static Expression *parse_comparison(FormulaParser *parser) {
    Expression *first = parse_level(parser, LEVEL_OR), *whole = first, *left = first;
    OpCode code;
    FormulaToken token;
    while (whole && parser_accept_operator(parser, LEVEL_COMPARISON, &code, &token)) {
        Expression *right = parse_level(parser, LEVEL_OR);
        if (right && (left->is_loose_logic || right->is_loose_logic))
            return parser_refuse(parser, (left->is_loose_logic ? left : right)->token,
                                 "this binds more tightly than the comparison beside it; put each "
                                 "comparison in parentheses, as in (v > low) & (v < high)");
        Expression *link = binary_make(parser, code, token, left, right);
        whole = left == first ? link : binary_make(parser, OP_AND, token, whole, link);
        left = right;
    }
    return whole;
}

bool formula_parse(Formula *formula, const Scope *scope, Error *error) {
    const char *text = formula->text->text;
    if (strlen(text) > MAX_FORMULA_LENGTH)
        return value_refuse(formula->text, error,
                            "the formula has %zu characters, and the limit is %d; split it into "
                            "two steps",
                            strlen(text), MAX_FORMULA_LENGTH);
    FormulaParser parser = {formula, scope, error, token_first(text), 0};
    formula->root = parse_comparison(&parser);
    if (formula->root && parser.token.kind != TOKEN_END)
        formula->root = refuse_unexpected(&parser, "an operator or the end");
    return formula->root != NULL;
}
