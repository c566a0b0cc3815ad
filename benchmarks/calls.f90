! The "exchange" case of calls.c, from Fortran: calls_fortran exchange BATCHES.
program calls
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi
  implicit none
  integer, parameter :: batch = 98304
  character(len=16) :: argument
  integer :: batches, i, j, error, requests(2)
  integer(int64) :: start, finish, rate
  real(real64), allocatable :: times(:)
  real(real64), asynchronous :: sent(1), received(1)

  call get_command_argument(2, argument)
  read (argument, *) batches
  allocate (times(batches))
  sent = 0
  call mpi_init(error)
  do i = 1, batches
    call system_clock(start, rate)
    do j = 1, batch / 3
      call mpi_irecv(received, 1, mpi_double_precision, 0, 0, mpi_comm_world, requests(1), error)
      call mpi_isend(sent, 1, mpi_double_precision, 0, 0, mpi_comm_world, requests(2), error)
      call mpi_waitall(2, requests, mpi_statuses_ignore, error)
    end do
    call system_clock(finish)
    times(i) = real(finish - start, real64) / real(rate, real64) * 1e9_real64 / batch
  end do
  ! The median is the least that is left once the lower half is gone.
  do i = 1, batches / 2
    times(minloc(times, 1)) = huge(times)
  end do
  print '(a, f0.4)', 'result ', minval(times)
  call mpi_finalize(error)
end program calls
