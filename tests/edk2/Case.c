// One edk2 application. Replace "work" in MODE=work, here or in the built file, with another four-letter
// mode.
#include <Library/BaseLib.h>
#include <Library/BaseMemoryLib.h>
#include <Library/DebugLib.h>
#include <Library/DevicePathLib.h>
#include <Library/IoLib.h>
#include <Library/PerformanceLib.h>
#include <Library/TimerLib.h>
#include <Library/UefiBootServicesTableLib.h>
#include <Library/UefiLib.h>
#include <Library/UefiRuntimeServicesTableLib.h>
#include <Pi/PiMultiPhase.h>
#include <Protocol/LoadedImage.h>
#include <Protocol/MpService.h>
#include <Uefi.h>
#define NI __attribute__((noinline))
volatile UINT32 Sink;
STATIC UINT8 Buf[1 << 16];
// Spins on the ACPI timer (24 bits, 3.579545 MHz)
NI VOID BurnMs(UINTN Ms)
{
    UINT32 Last = IoRead32(0x608);
    UINT64 T = 0;
    while (T < Ms * 3580) {
        UINT32 N;
        for (UINTN i = 0; i < 20000; i++)
            Sink += i;
        N = IoRead32(0x608);
        T += (N - Last) & 0xFFFFFF;
        Last = N;
    }
}
NI VOID TrainMemory(VOID)
{
    BurnMs(600);
    Sink++;
}
NI VOID CheckImage(VOID)
{
    for (UINTN i = 0; i < 300; i++)
        Sink += CalculateCrc32(Buf, sizeof Buf);
}
NI VOID WaitForLink(VOID)
{
    MicroSecondDelay(400000);
    Sink++;
}
NI VOID PollForever(VOID)
{
    while (Sink != 0xdeadbeef)
        CpuPause();
}
NI VOID EFIAPI ApWork(VOID *A)
{
    BurnMs(1000);
    Sink++;
}
NI VOID WriteVariables(VOID)
{
    for (UINTN i = 0; i < 200; i++) {
        Buf[0] = (UINT8)i;
        gRT->SetVariable(L"Case", &gEfiCallerIdGuid, 7, 1000, Buf);
    }
}
EFI_STATUS EFIAPI CaseMain(EFI_HANDLE Image, EFI_SYSTEM_TABLE *St)
{
    EFI_LOADED_IMAGE_PROTOCOL *Li;
    CHAR16 *M;
    EFI_MP_SERVICES_PROTOCOL *Mp;
    gBS->HandleProtocol(Image, &gEfiLoadedImageProtocolGuid, (VOID **)&Li);
    STATIC volatile CHAR16 Mode[16] = L"MODE=work......";
    M = (CHAR16 *)Mode + 5;
    Print(L"case %s\n", M);
    if (!StrnCmp(M, L"work", 4)) {
        PERF_INMODULE_BEGIN("Train");
        TrainMemory();
        PERF_INMODULE_END("Train");
        CheckImage();
        WaitForLink();
    }
    if (!StrnCmp(M, L"slow", 4)) {
        TrainMemory();
        CheckImage();
        WaitForLink();
        gBS->Stall(300000);
    }
    if (!StrnCmp(M, L"burn", 4)) {
        TrainMemory();
        CheckImage();
        WaitForLink();
        BurnMs(300);
    }
    if (!StrnCmp(M, L"cli_", 4)) {
        TrainMemory();
        DisableInterrupts();
        PollForever();
    }
    if (!StrnCmp(M, L"tpl_", 4)) {
        TrainMemory();
        gBS->RaiseTPL(TPL_NOTIFY);
        PollForever();
    }
    if (!StrnCmp(M, L"asrt", 4)) {
        TrainMemory();
        ASSERT(Sink == 0xdeadbeef);
    }
    if (!StrnCmp(M, L"ud2_", 4)) {
        TrainMemory();
        __builtin_trap();
    }
    if (!StrnCmp(M, L"trip", 4)) {
        IA32_DESCRIPTOR D = {0, 0};
        TrainMemory();
        DisableInterrupts();
        AsmWriteIdtr(&D);
        __builtin_trap();
    }
    if (!StrnCmp(M, L"rset", 4)) {
        TrainMemory();
        gRT->ResetSystem(EfiResetWarm, 0, 0, NULL);
    }
    if (!StrnCmp(M, L"off_", 4)) {
        TrainMemory();
        gRT->ResetSystem(EfiResetShutdown, 0, 0, NULL);
    }
    if (!StrnCmp(M, L"vars", 4)) {
        WriteVariables();
    }
    if (!StrnCmp(M, L"mp__", 4)) {
        gBS->LocateProtocol(&gEfiMpServiceProtocolGuid, NULL, (VOID **)&Mp);
        Print(L"aps: %r\n", Mp->StartupAllAPs(Mp, ApWork, FALSE, NULL, 0, NULL, NULL));
    }
    return EFI_SUCCESS;
}
