/* The revision of the trigger's results, which every config_id covers. Do not edit this:
 * scripts/renew-digests writes it together with test/digests/, whose hash it has. */
#pragma once

#define RESULTS_REVISION 8
#define RESULTS_DIGESTS "26a9fb03e886"
