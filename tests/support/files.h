#ifndef HONE_TESTS_FILES_H
#define HONE_TESTS_FILES_H

/* A path in a folder that is removed when the test's process ends. One name, one path. */
const char *test_path(const char *name);
/* Before each test, for where tests share a process. */
void test_forget_paths(void);

#endif
