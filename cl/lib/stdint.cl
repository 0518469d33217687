/* C's names for integers, so that one .h file can define a struct for both the host and a kernel.
 * They are macros because some compilers have their own typedefs. */
#define int32_t int
#define int64_t long
#define uint32_t uint
#define uint64_t ulong
