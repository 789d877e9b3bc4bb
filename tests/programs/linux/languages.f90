! OpenMP, formatted output, and static data that reaches far above the executable's fixed address.
program sums
    integer(8), save :: numbers(8000000)
    integer(8) :: total = 0
    integer :: i
    !$omp parallel do reduction(+:total) num_threads(3)
    do i = 1, size(numbers), 16
        numbers(i) = mod(i, 7)
        total = total + numbers(i)
    end do
    print '(i0, f12.4)', total, sqrt(real(total))
end program
