! Strings and array sections as buffers, on two ranks. Each call has one kind of buffer, as mpif.h requires.
#include "binding.inc"

program buffers
  USE_MPI
  implicit none
  INCLUDE_MPI
  character(len=11) :: text
  double precision :: grid(4, 6)
  integer :: ierror, me, peer, i

  CALL(MPI_Init, (ierror))
  call MPI_Comm_rank(MPI_COMM_WORLD, me IERROR)
  peer = 1 - me

  text = merge('hello world', '           ', me == 0)
  MOVES(0, 11 * peer, 11 * me, MPI_Bcast, (text, len(text), MPI_CHARACTER, 0, MPI_COMM_WORLD IERROR))
  CHECK(text == 'hello world')

  grid = reshape([(100 * me + i, i = 1, 24)], [4, 6])
  if (me == 0) then
    MOVES(1, 48, 0, MPI_Send, (grid(2, :), 6, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD IERROR))
  else
    MOVES(0, 0, 48, MPI_Recv, (grid(3, :), 6, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR))
    CHECK(all(nint(grid(3, :)) == [2, 6, 10, 14, 18, 22]) .and. nint(grid(4, 1)) == 104)
  end if
  CALL(MPI_Finalize, (ierror))
end program
