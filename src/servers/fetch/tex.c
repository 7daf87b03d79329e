#include "servers/fetch/tex.h"

#include <ctype.h>

#include "base/text.h"
#include "base/utf8.h"

/* Unicode's letters for mathematics: runs of one alphabet, each in another style. */
#define LATIN_FIRST 0x1D400U
#define LATIN_RUN 52U
#define GREEK_FIRST 0x1D6A8U
#define GREEK_RUN 58U
#define GREEK_STYLES 5U

/* Entries are words, or KEY=TEX, with spaces around them. */
static const char symbols[] =
    " α=\\alpha β=\\beta γ=\\gamma δ=\\delta ϵ=\\epsilon ε=\\varepsilon ζ=\\zeta η=\\eta"
    " θ=\\theta ϑ=\\vartheta ι=\\iota κ=\\kappa λ=\\lambda μ=\\mu ν=\\nu ξ=\\xi π=\\pi ρ=\\rho"
    " σ=\\sigma τ=\\tau υ=\\upsilon ϕ=\\phi φ=\\varphi χ=\\chi ψ=\\psi ω=\\omega Γ=\\Gamma"
    " Δ=\\Delta Θ=\\Theta Λ=\\Lambda Ξ=\\Xi Π=\\Pi Σ=\\Sigma Φ=\\Phi Ψ=\\Psi Ω=\\Omega"
    " −=- ∗=* ±=\\pm ∓=\\mp ×=\\times ÷=\\div ⋅=\\cdot ·=\\cdot ∘=\\circ ⊕=\\oplus ⊗=\\otimes"
    " ≤=\\le ≥=\\ge ≠=\\ne ≈=\\approx ≡=\\equiv ∼=\\sim ∝=\\propto ≪=\\ll ≫=\\gg ∣=\\mid ‖=\\|"
    " ∈=\\in ∉=\\notin ⊂=\\subset ⊆=\\subseteq ⊃=\\supset ∪=\\cup ∩=\\cap ∅=\\emptyset"
    " ∀=\\forall ∃=\\exists ¬=\\neg ∧=\\land ∨=\\lor →=\\to ←=\\leftarrow ↦=\\mapsto"
    " ⇒=\\Rightarrow ⇔=\\Leftrightarrow ∑=\\sum ∏=\\prod ∫=\\int ∮=\\oint ⋃=\\bigcup ⋂=\\bigcap"
    " ∞=\\infty ∂=\\partial ∇=\\nabla ′=\\prime ″=\\prime\\prime …=\\ldots ⋯=\\cdots"
    " ⟨=\\langle ⟩=\\rangle ⌊=\\lfloor ⌋=\\rfloor ⌈=\\lceil ⌉=\\rceil ℎ=h ℏ=\\hbar ℓ=\\ell"
    " ℝ=\\mathbb{R} ℕ=\\mathbb{N} ℤ=\\mathbb{Z} ℚ=\\mathbb{Q} ℂ=\\mathbb{C}"
    " {=\\{ }=\\} $=\\$ %=\\% #=\\# &=\\& _=\\_ \\=\\backslash ^=\\wedge ~=\\sim ";
static const char functions[] = " sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan exp "
                                "ln log lim max min sup inf det dim gcd ker arg deg ";
static const char with_limits[] = " ∑ ∏ ∫ ⋃ ⋂ lim max min sup inf ";
static const char accents_over[] =
    " ^=\\hat ˆ=\\hat ~=\\tilde ˜=\\tilde ¯=\\bar ˉ=\\bar ‾=\\overline ―=\\overline →=\\vec"
    " \u20D7=\\vec ˙=\\dot ¨=\\ddot ⏞=\\overbrace ";
static const char accents_under[] = " _=\\underline ‾=\\underline ―=\\underline ⏟=\\underbrace ";
static const char variants[] = " bold=\\mathbf bold-italic=\\boldsymbol double-struck=\\mathbb"
                               " script=\\mathcal fraktur=\\mathfrak sans-serif=\\mathsf"
                               " monospace=\\mathtt ";

/* What follows " KEY" and `sign` in the table, up to the next space; absent if it is not there. */
static struct span look_up(const char *table, struct span key, char sign) {
    for (const char *at = table; key.len > 0 && at != NULL; at = strchr(at + 1, ' ')) {
        const char *entry = at + 1;
        if (span_find(key, ' ') == NULL && strncmp(entry, key.ptr, key.len) == 0 &&
            entry[key.len] == sign)
            return text_before(entry + key.len + 1, " ");
    }
    return SPAN_NONE;
}

static bool is_listed(const char *list, struct span word) {
    return look_up(list, word, ' ').ptr != NULL;
}

static bool ends_in_command(const struct buf *out) {
    size_t start = out->len;
    while (start > 0 && out->len - start < 32 && isalpha((unsigned char)out->data[start - 1]))
        start--;
    return start > 0 && start < out->len && out->data[start - 1] == '\\';
}

static void put_span(struct buf *out, struct span tex) {
    bool starts_word = tex.len > 0 && (isalnum((unsigned char)tex.ptr[0]) || tex.ptr[0] & 0x80);
    if (starts_word && ends_in_command(out))
        buf_add_char(out, ' ');
    buf_add_span(out, tex);
}

void tex_put(struct buf *out, const char *tex) {
    put_span(out, span_of(tex));
}

/* A Greek letter of any style as the plain one; another character as it is. */
static uint32_t plain_greek(uint32_t code) {
    static const uint32_t after_omega[] = {0x2202, 0x3F5, 0x3D1, 0x3F0, 0x3D5, 0x3F1, 0x3D6};
    if (code < GREEK_FIRST || code >= GREEK_FIRST + GREEK_STYLES * GREEK_RUN)
        return code;
    uint32_t place = (code - GREEK_FIRST) % GREEK_RUN;
    if (place < 25)
        return 0x391 + place;
    if (place == 25)
        return 0x2207;
    return place < 51 ? 0x3B1 + place - 26 : after_omega[place - 51];
}

/* False if it is no Latin letter in a style. Italic is TeX's own style for letters. */
static bool put_styled_latin(struct buf *out, uint32_t code) {
    static const char *const styles[] = {"\\mathbf",  "",           "\\boldsymbol", "\\mathcal",
                                         "\\mathcal", "\\mathfrak", "\\mathbb",     "\\mathfrak",
                                         "\\mathsf",  "\\mathsf",   "\\mathsf",     "\\mathsf",
                                         "\\mathtt"};
    if (code < LATIN_FIRST || code >= LATIN_FIRST + COUNT_OF(styles) * LATIN_RUN)
        return false;
    const char *style = styles[(code - LATIN_FIRST) / LATIN_RUN];
    uint32_t place = (code - LATIN_FIRST) % LATIN_RUN;
    char letter = (char)(place < 26 ? 'A' + place : 'a' + place - 26);
    if (style[0] == '\0')
        put_span(out, (struct span){&letter, 1});
    else
        buf_printf(out, "%s{%c}", style, letter);
    return true;
}

static void put_character(struct buf *out, uint32_t code) {
    bool is_invisible = code >= 0x2061 && code <= 0x2064; /* "apply", "times" and the like */
    if (is_invisible || put_styled_latin(out, code))
        return;
    char bytes[UTF8_MAX_BYTES];
    struct span character = {bytes, utf8_encode(code == 0xA0 ? ' ' : plain_greek(code), bytes)};
    struct span command = look_up(symbols, character, '=');
    put_span(out, command.ptr != NULL ? command : character);
}

static bool is_long_name(struct span token) {
    for (size_t i = 0; i < token.len; i++)
        if (!isalpha((unsigned char)token.ptr[i]))
            return false;
    return token.len > 1;
}

void tex_put_token(struct buf *out, struct span token, const char *variant) {
    if (is_listed(functions, token)) {
        buf_printf(out, "\\%.*s", SPAN_ARG(token));
        return;
    }
    struct span style = look_up(variants, span_of(variant), '=');
    if (style.ptr == NULL && is_long_name(token))
        style = span_of("\\mathrm");
    if (style.ptr != NULL)
        buf_printf(out, "%.*s{", SPAN_ARG(style));
    while (token.len > 0) {
        uint32_t code = UTF8_REPLACEMENT;
        size_t count = utf8_decode(token, &code);
        put_character(out, code);
        token = span_skip(token, count > 0 ? count : 1);
    }
    buf_add_str(out, style.ptr != NULL ? "}" : "");
}

void tex_put_text(struct buf *out, struct span text) {
    if (text_trim(text).len == 0)
        return;
    buf_add_str(out, "\\text{");
    for (; text.len > 0; text = span_skip(text, 1)) {
        if (span_starts(text, "\u00A0")) {
            buf_add_char(out, ' ');
            text = span_skip(text, 1);
        } else if (text.ptr[0] == '\\') {
            buf_add_str(out, "\\textbackslash ");
        } else {
            buf_add_str(out, text_is_one_of(text.ptr[0], "{}$%#&_") ? "\\" : "");
            buf_add_char(out, text.ptr[0]);
        }
    }
    buf_add_char(out, '}');
}

struct span tex_accent(struct span mark, bool is_over) {
    return look_up(is_over ? accents_over : accents_under, mark, '=');
}

bool tex_takes_limits(struct span base) {
    static const char apply[] = "\u2061"; /* which may follow a function's name */
    if (base.len > strlen(apply) && span_is(span_skip(base, base.len - strlen(apply)), apply))
        base.len -= strlen(apply);
    return is_listed(with_limits, base);
}
