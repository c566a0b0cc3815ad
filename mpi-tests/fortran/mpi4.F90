! MPI 4 through mpi_f08, on two ranks: large counts, a persistent collective and MPI_Isendrecv.
#include "binding.inc"

program mpi4
  use mpi_f08
  implicit none
  integer(MPI_COUNT_KIND), parameter :: three = 3, room = 16, counts(2) = [2, 2]
  integer(MPI_ADDRESS_KIND), parameter :: places(2) = [0, 8]
  type(MPI_Request) :: request
  type(MPI_Comm) :: world
  integer, asynchronous :: out(16) = 0, in(16)
  integer :: me, peer

  CALL(MPI_Init, ())
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, me)
  peer = 1 - me
  MOVES(peer, 0, 12, MPI_Irecv, (in, room, MPI_INTEGER, peer, 0, world, request))
  MOVES(peer, 12, 0, MPI_Send, (out, three, MPI_INTEGER, peer, 0, world))
  CALL(MPI_Wait, (request, MPI_STATUS_IGNORE))
  MOVES(NOBODY, 16, 16, MPI_Alltoallv, (out, counts, places, MPI_INTEGER, in, counts, places, MPI_INTEGER, world))

  CALL(MPI_Allreduce_init, (out, in, 5, MPI_INTEGER, MPI_SUM, world, MPI_INFO_NULL, request))
  MOVES(ANYBODY, 20, 20, MPI_Start, (request))
  CALL(MPI_Wait, (request, MPI_STATUS_IGNORE))
  CALL(MPI_Request_free, (request))
  MOVES(peer, 8, 8, MPI_Isendrecv, (out, 2, MPI_INTEGER, peer, 0, in, 2, MPI_INTEGER, peer, 0, world, request))
  CALL(MPI_Wait, (request, MPI_STATUS_IGNORE))
  CALL(MPI_Finalize, ())
end program
