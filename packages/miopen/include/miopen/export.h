/* For programs that declare some of MIOpen's functions for themselves. */

#ifndef KILN_MIOPEN_EXPORT_H_
#define KILN_MIOPEN_EXPORT_H_

#ifndef MIOPEN_EXPORT
#define MIOPEN_EXPORT __attribute__((visibility("default")))
#endif

#endif /* KILN_MIOPEN_EXPORT_H_ */
