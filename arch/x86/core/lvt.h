/* Intel SDM vol. 3A, "Local Vector Table". */
#pragma once

#define APIC_LVTPC        0x340U
#define LVT_DELIVERY_MODE 0x700U
#define LVT_NMI           0x400U
#define LVT_MASKED        0x10000U
