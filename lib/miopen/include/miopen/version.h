/* The release of MIOpen whose interface Kiln offers. */

#ifndef KILN_MIOPEN_VERSION_H_
#define KILN_MIOPEN_VERSION_H_

#define MIOPEN_VERSION_MAJOR 3
#define MIOPEN_VERSION_MINOR 3
#define MIOPEN_VERSION_PATCH 0

#endif /* KILN_MIOPEN_VERSION_H_ */
