#include "pei/services.h"

#include <stddef.h>

bool guid_is(const struct guid *one, const struct guid *other)
{
    for (size_t i = 0; i < sizeof *one; i++)
        if (((const uint8_t *)one)[i] != ((const uint8_t *)other)[i])
            return false;
    return true;
}

struct guid_hob *pei_find_hob(pei_handle pei, uint16_t type, const struct guid *name)
{
    struct guid_hob *hob, *last = NULL;
    if ((*pei)->get_hob_list(pei, &hob) != PEI_SUCCESS)
        return NULL;
    for (; hob->type != HOB_END_OF_LIST; hob = (struct guid_hob *)((char *)hob + hob->size))
        if (hob->type == type && guid_is(&hob->name, name))
            last = hob;
    return last;
}
