/* The release of MIOpen whose interface Kiln offers. Programs test these to
 * learn what miopen.h declares: below 3.4, PyTorch declares the find modes for
 * itself. */

#ifndef KILN_MIOPEN_VERSION_H_
#define KILN_MIOPEN_VERSION_H_

#define MIOPEN_VERSION_MAJOR 3
#define MIOPEN_VERSION_MINOR 5
#define MIOPEN_VERSION_PATCH 0

#endif /* KILN_MIOPEN_VERSION_H_ */
