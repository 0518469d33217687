generic = executable('test_generic', 'test_generic.c', 'far_views.c',
                     dependencies: test_dep)
racy = executable('racy_kernel', 'racy_kernel.c', dependencies: test_dep)
under_oclgrind = find_program('under-oclgrind')

# These share their kernels with another operator, and Oclgrind runs them every time.
twins = ['mean', 'min', 'argmin', 'log_softmax', 'rms_norm', 'group_norm', 'fused_norm', 'add',
         'indexed_matmul', 'fused_projection', 'block_sparse_attention', 'max_pool']
# These are slow to build, and have thorough tests of their own.
slow = ['attention', 'conv', 'matmul', 'quantized_matmul', 'avg_pool', 'vsa_combine',
        'video_sparse_attention']

foreach name : op_names
  one_case = test_env
  one_case.set('CK_RUN_CASE', name)
  test('generic-' + name, generic, env: one_case, timeout: 3600,
       suite: ['generic', 'unsanitized'] + (name in twins + slow ? ['full'] : []))
  test('oclgrind-' + name, under_oclgrind, args: ['env', 'CK_RUN_CASE=' + name, generic],
       env: test_env, timeout: 3600, suite: 'oclgrind')
endforeach
# The numbers are those of hone_matrix_unit, from Turing's on.
foreach unit : range(3, 9)
  one_unit = test_env
  one_unit.set('HONE_TEST_VARIANT', 'matrix')
  one_unit.set('HONE_TEST_BUILDS', '2')
  one_unit.set('HONE_TEST_MATRIX_UNIT', unit.to_string())
  test('generic-matrix-@0@'.format(unit), generic, env: one_unit, timeout: 3600,
       suite: ['full', 'unsanitized'])
endforeach
test('oclgrind-finds-a-race', under_oclgrind, args: ['--expect', 'data race', racy],
     env: test_env, suite: 'oclgrind')
