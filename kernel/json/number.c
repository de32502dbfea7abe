/* Numbers to and from text, exactly as ECMAScript has them and whatever the locale. */
#include "kernel/json/internal.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The number `digits` × 10^`exponent`. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* Decimals of up to DBL_DIG digits and doubles map one to one. */
constexpr double EXACT_BELOW = 1e15;

static size_t write_digits(char *out, uint64_t value)
{
    size_t len = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        len++;
    for (size_t i = len; i > 0; i--, value /= 10)
        out[i - 1] = (char)('0' + (value % 10));
    return len;
}

/* Written with no decimal point, so the locale has no say. */
static double decimal_value(decimal number)
{
    char text[JSON_NUMBER_MAX];
    (void)snprintf(text, sizeof text, "%lue%d", number.digits, number.exponent);
    return strtod(text, nullptr);
}

static decimal round_to(double number, int precision)
{
    char text[2 * JSON_NUMBER_MAX];
    (void)snprintf(text, sizeof text, "%.*e", precision - 1, number);
    decimal rounded = {};
    const char *c = text;
    for (; *c != 'e'; c++)
        if (*c >= '0' && *c <= '9')
            rounded.digits = (rounded.digits * 10) + (uint64_t)(*c - '0');
    rounded.exponent = (int)strtol(c + 1, nullptr, 10) - (precision - 1);
    return rounded;
}

/* The shortest decimal that reads back as the positive `number`, perhaps padded with zeros. */
static decimal shortest_decimal(double number)
{
    /* Counts and prices need no library: both operands are exact, so the division rounds as strtod would. */
    double scale = 1;
    for (int places = 0; places <= 8 && number * scale < EXACT_BELOW; places++) {
        uint64_t digits = (uint64_t)((number * scale) + 0.25);
        if ((double)digits / scale == number)
            return (decimal){digits, -places};
        scale *= 10;
    }
    for (int precision = number < DBL_MIN ? 1 : DBL_DIG;; precision++) {
        decimal nearest = round_to(number, precision);
        double value = decimal_value(nearest);
        if (value == number)
            return nearest;
        /* Doubles lie twice as far apart above a power of two, so there the farther decimal may be the one. */
        nearest.digits++;
        if (value < number && decimal_value(nearest) == number)
            return nearest;
    }
}

static char *put_zeros(char *out, int count)
{
    return (char *)memset(out, '0', (size_t)count) + count;
}

/* Writes `digits` with a point after the first `whole` of them, unless nothing follows. */
static char *put_with_point(char *out, algal_str digits, size_t whole)
{
    out = mempcpy(out, digits.ptr, whole);
    if (whole < digits.len)
        *out++ = '.';
    return mempcpy(out, digits.ptr + whole, digits.len - whole);
}

size_t json_number_spell(char out[static JSON_NUMBER_MAX], double number)
{
    char *end = out;
    if (number < 0)
        *end++ = '-';
    number = fabs(number);
    if (number < EXACT_BELOW && (double)(uint64_t)number == number)
        return (size_t)(end - out) + write_digits(end, (uint64_t)number);

    decimal shortest = shortest_decimal(number);
    for (; shortest.digits % 10 == 0; shortest.exponent++)
        shortest.digits /= 10;
    char storage[JSON_NUMBER_MAX];
    algal_str digits = {storage, write_digits(storage, shortest.digits)};
    int point = (int)digits.len + shortest.exponent;

    if (point > 21 || point <= -6) {
        end = stpcpy(put_with_point(end, digits, 1), point > 0 ? "e+" : "e-");
        end += write_digits(end, (uint64_t)abs(point - 1));
    } else if (point <= 0) {
        end = mempcpy(put_zeros(stpcpy(end, "0."), -point), digits.ptr, digits.len);
    } else if (shortest.exponent >= 0) {
        end = put_zeros(mempcpy(end, digits.ptr, digits.len), shortest.exponent);
    } else {
        end = put_with_point(end, digits, (size_t)point);
    }
    return (size_t)(end - out);
}

double json_number_parse(algal_str literal)
{
    uint64_t whole = 0;
    size_t at = 0;
    for (; at < literal.len && at < DBL_DIG && literal.ptr[at] >= '0' && literal.ptr[at] <= '9'; at++)
        whole = (whole * 10) + (uint64_t)(literal.ptr[at] - '0');
    if (at == literal.len)
        return (double)whole;

    SCOPED_ARENA(scratch);
    locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    double number = strtod_l(str_cstr(&scratch, literal), nullptr, plain);
    freelocale(plain);
    return number;
}
