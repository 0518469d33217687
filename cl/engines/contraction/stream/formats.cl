/* From here on, the format is that of the member whose code is being instantiated. */
#ifdef MEMBERS
#undef FORMAT
#undef BLOCK_WEIGHTS
#undef BLOCK_BYTES
#define FORMAT OF_MEMBER(FORMAT)
#define BLOCK_WEIGHTS OF_MEMBER(BLOCK_WEIGHTS)
#define BLOCK_BYTES OF_MEMBER(BLOCK_BYTES)
#endif
