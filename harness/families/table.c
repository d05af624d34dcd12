#include "families/family.h"

const sb_family *const sb_families[] = {
    NULL,
};
