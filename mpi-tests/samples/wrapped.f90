! All MPI goes through one wrapper, and two routines share one kernel. Only chemistry is uneven.
module sums
  use mpi
  implicit none
contains
  subroutine global_sum(value)
    real(8), intent(inout) :: value
    real(8) :: own
    integer :: error
    own = value
    call MPI_Allreduce(own, value, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error) ! @sum
  end subroutine
end module

subroutine work(seconds, value)
  implicit none
  real, intent(in) :: seconds
  real(8), intent(out) :: value
  real :: start, now
  integer :: turn
  call cpu_time(start)
  value = start
  now = start
  do while (now < start + seconds)
    do turn = 1, 200000; value = value * 0.999d0 + 1d-3; end do ! @kernel
    call cpu_time(now)
  end do
end subroutine

subroutine dynamics()
  use sums
  implicit none
  real(8) :: value
  call work(0.011, value)
  call global_sum(value)
end subroutine

subroutine chemistry(rank)
  use sums
  implicit none
  integer, intent(in) :: rank
  real(8) :: value
  call work(0.002 + 0.012 * rank, value) ! @uneven
  call global_sum(value) ! @waits
end subroutine

program wrapped
  use sums
  implicit none
  integer :: error, rank, step
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 70
    call dynamics()
    call chemistry(rank)
  end do
  call MPI_Finalize(error)
end program
