/* An operand whose terms are the windows of images, as in a convolution: its outer axis counts the
 * output's pixels, and k counts a window's taps and channels. For the host and for kernels. */
#ifndef HN_CONTRACTION_WINDOWED_H
#define HN_CONTRACTION_WINDOWED_H

/* Values of the macro WINDOWED. */
#define WINDOWED_A 1
#define WINDOWED_B 2

typedef struct hn_windows_axis {
    hn_divisor outputs, taps;
    int32_t input, stride, dilation, padding;
    int32_t step, unused;
} hn_windows_axis;

/* Steps are in elements. */
typedef struct hn_windows {
    hn_windows_axis axes[3]; /* innermost first */
    hn_divisor channels;
    int32_t channel_step, image_step;
    int32_t span; /* from a batch's first element to past its last */
    int32_t unused;
} hn_windows;

#endif
