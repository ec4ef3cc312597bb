/* The build options that MIOpen's callers test. Kiln has one build. */

#ifndef KILN_MIOPEN_CONFIG_H_
#define KILN_MIOPEN_CONFIG_H_

#define MIOPEN_BACKEND_HIP 1
#define MIOPEN_BACKEND_OPENCL 0
/* bf16 is rounded to nearest, with ties to even. */
#define MIOPEN_USE_RNE_BFLOAT16 1

#endif /* KILN_MIOPEN_CONFIG_H_ */
