op_names += 'matmul'
op_sources += files('clblast.c', 'cpu.c', 'dmma.c', 'geometry.c', 'launch.c', 'matmul.c', 'plain.c',
                    'reference.c', 'skinny.c', 'tile_model.c', 'tiled.c')
op_kernels += ['matmul/copy_c.cl', 'matmul/cpu.cl', 'matmul/cpu_skinny.cl', 'matmul/dmma.cl',
               'matmul/plain.cl', 'matmul/skinny.cl', 'matmul/tiled.cl']
subdir('tensor')
