#include "spelling.h"
#include "text.h"

#include <string.h>

/* A bare "float" or "int" is left out: it is 32 bits in PyTorch and 64 in NumPy. */
static const struct {
    hone_dtype dtype;
    const char *names[4];
} spellings[] = {
    {HONE_F32, {"f32", "float32", "fp32", "single"}},
    {HONE_F16, {"f16", "float16", "fp16", "half"}},
    {HONE_F64, {"f64", "float64", "fp64", "double"}},
    {HONE_BF16, {"bf16", "bfloat16"}},
    {HONE_I32, {"i32", "int32"}},
    {HONE_I64, {"i64", "int64"}},
    {HONE_I8, {"i8", "int8"}},
    {HONE_U8, {"u8", "uint8"}},
    {HONE_I16, {"i16", "int16"}},
    {HONE_U16, {"u16", "uint16"}},
    {HONE_U32, {"u32", "uint32"}},
    {HONE_BYTES, {"bytes"}},
};

static const char *without_module(const char *text)
{
    static const char *const modules[] = {"torch.", "numpy.", "np."};
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++)
        if (hn_starts_with_any_case(text, modules[i]))
            return text + strlen(modules[i]);
    return text;
}

hone_dtype hn_dtype_spelt(const char *text)
{
    const char *name = without_module(text);
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        for (size_t j = 0; j < 4 && spellings[i].names[j]; j++)
            if (hn_equal_any_case(name, spellings[i].names[j]))
                return spellings[i].dtype;
    return 0;
}
