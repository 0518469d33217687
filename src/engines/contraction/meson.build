op_sources += files('cpu.c', 'dmma.c', 'gemv.c', 'geometry.c', 'launch.c', 'members.c',
                    'plain.c', 'skinny.c', 'sorted.c', 'stream/cpu.c', 'stream/lines.c',
                    'stream/stream.c', 'stream/tensor.c', 'tile_model.c', 'tiled.c',
                    'tensor/mma.c', 'tensor/pack.c', 'tensor/tensor_map.c', 'tensor/tiling.c',
                    'tensor/wgmma.c', 'tensor/wgmma_guess.c', 'tensor/wgmma_shape.c')
if clblast.found()
  op_sources += files('clblast.c')
endif
foreach kernel : ['cpu', 'cpu_skinny', 'dmma', 'plain', 'skinny', 'tiled', 'tensor/mma',
                  'tensor/wgmma', 'sorted', 'stream/cpu', 'stream/mma', 'stream/stream',
                  'stream/wgmma', 'gemv/gemv']
  op_kernels += 'engines/contraction/@0@.cl'.format(kernel)
endforeach
