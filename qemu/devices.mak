# The boards and devices of qemu-vpmu. Each board brings its own APICs, serial port, fw_cfg and flash.
CONFIG_Q35=y
CONFIG_I440FX=y
CONFIG_HPET=y
CONFIG_ISA_DEBUG=y
CONFIG_ISA_TESTDEV=y
CONFIG_PCI_TESTDEV=y
CONFIG_VIRTIO_PCI=y
CONFIG_VIRTIO_BLK=y
