/* For a kernel that runs MEMBERS pieces of work side by side, which differ in what the compiler
 * must know. Their code is repeated with #instantiate: see scripts/embed.py. The host defines each
 * member's own values as X_TYPE_OF_0, X_TYPE_OF_1 and so on. */
#include "lib/basics.cl"

#define MEMBER 0
#define OF_MEMBER(NAME) PASTE(NAME##_OF_, MEMBER)

/* Member i's copy of a function or type. */
#define INSTANCE(name, i) PASTE(INSTANCE_, i)(name)
#define INSTANCE_0(name) name
#define INSTANCE_1(name) name##_1
#define INSTANCE_2(name) name##_2

#if MEMBERS == 3
#define FOR_MEMBERS(X) X(0) X(1) X(2)
#elif MEMBERS == 2
#define FOR_MEMBERS(X) X(0) X(1)
#else
#define FOR_MEMBERS(X) X(0)
#endif
