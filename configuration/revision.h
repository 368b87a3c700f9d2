/* The revision of the trigger's results, which every config_id covers. Do not edit this:
 * scripts/renew-digests writes it together with test/digests/, whose hash it has. */
#pragma once

#define RESULTS_REVISION 11
#define RESULTS_DIGESTS "1f84450b8557"
