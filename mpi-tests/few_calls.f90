! Three barriers. It calls nothing that rankfold lacks, so `--as-needed` would drop the Fortran bindings from it.
program few_calls
    use mpi
    implicit none
    integer :: step, error

    call MPI_Init(error)
    do step = 1, 3
        call MPI_Barrier(MPI_COMM_WORLD, error)
    end do
    call MPI_Finalize(error)
end program few_calls
