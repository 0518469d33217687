judge_mutant = executable('judge-mutant', 'judge.c', dependencies: tune_common_dep)
test('mutants', pytest, args: [files('test_mutants.py'), '--capture=no'], env: test_env, timeout: 900,
     suite: 'unsanitized', depends: judge_mutant)
