! The main kinds of call and Fortran's own conventions, on two ranks. With mpi_f08, most calls omit ierror.
#include "binding.inc"

program calls
  USE_MPI
  implicit none
  INCLUDE_MPI
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(4), request
  STATUS(status)
  STATUSES(statuses, 4)
  integer :: ierror, level, peer, other, me, i
  integer, asynchronous :: out(64), in(64), lanes(64, 4)

  CALL(MPI_Init_thread, (MPI_THREAD_FUNNELED, level, ierror))
  CHECK(ierror == MPI_SUCCESS .and. level >= MPI_THREAD_FUNNELED)
  call MPI_Comm_rank(MPI_COMM_WORLD, me IERROR)
  CALL(MPI_Comm_split, (MPI_COMM_WORLD, 0, -me, comm IERROR))
  peer = 1 - me
  other = me
  out = [(100 * me + i, i = 1, 64)]

  call messages
  call completions
  call persistent
  call collectives
  call datatypes
  call one_sided
  call files
  call errors
  CALL(MPI_Comm_free, (comm IERROR))
  CALL(MPI_Finalize, (ierror))

contains

  subroutine messages
    HANDLE(MPI_Message) :: message
    logical :: found
    do i = 1, 4
      MOVES(peer, 4 * i, 0, MPI_Isend, (out, i, MPI_INTEGER, other, i, comm, requests(i) IERROR))
    end do
    MOVES(peer, 0, 4, MPI_Recv, (in, 64, MPI_INTEGER, MPI_ANY_SOURCE, 1, comm, status IERROR))
    CHECK(SOURCE_OF(status) == other .and. in(1) == 100 * peer + 1)
    MOVES(peer, 0, 0, MPI_Probe, (MPI_ANY_SOURCE, 2, comm, status IERROR))
    MOVES(peer, 0, 8, MPI_Recv, (in, 64, MPI_INTEGER, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE IERROR))
    MOVES(peer, 0, 0, MPI_Mprobe, (MPI_ANY_SOURCE, 3, comm, message, MPI_STATUS_IGNORE IERROR))
    MOVES(peer, 0, 12, MPI_Mrecv, (in, 64, MPI_INTEGER, message, MPI_STATUS_IGNORE IERROR))
    do
      CALL(MPI_Improbe, (other, 4, comm, found, message, MPI_STATUS_IGNORE IERROR))
      if (found) exit
      call nap
    end do
    MOVES(peer, 0, 16, MPI_Imrecv, (in, 64, MPI_INTEGER, message, request IERROR))
    CALL(MPI_Wait, (request, MPI_STATUS_IGNORE IERROR))
    CALL(MPI_Waitall, (4, requests, MPI_STATUSES_IGNORE IERROR))
    CALL(MPI_Iprobe, (other, 99, comm, found, MPI_STATUS_IGNORE IERROR))
    MOVES(peer, 20, 20, MPI_Sendrecv_replace, (in, 5, MPI_INTEGER, other, 0, other, 0, comm, status IERROR))
    MOVES(NOBODY, 0, 0, MPI_Send, (out, 5, MPI_INTEGER, MPI_PROC_NULL, 0, comm IERROR))
  end subroutine

  ! Three receives of different sizes, with a null request among them so that indices matter.
  subroutine exchange
    integer :: tag
    requests = MPI_REQUEST_NULL
    do tag = 1, 4
      if (tag == 2) cycle
      call post(lanes(:, tag), tag)
      MOVES(peer, 40 * tag, 0, MPI_Send, (out, 10 * tag, MPI_INTEGER, other, tag, comm IERROR))
    end do
  end subroutine

  subroutine post(lane, tag)
    integer, asynchronous :: lane(64)
    integer :: tag
    MOVES(peer, 0, 40 * tag, MPI_Irecv, (lane, 64, MPI_INTEGER, MPI_ANY_SOURCE, tag, comm, requests(tag) IERROR))
  end subroutine

  subroutine completions
    integer :: index, done, indices(4)
    logical :: flag
    call exchange
    CALL(MPI_Waitall, (4, requests, statuses IERROR))
    CHECK(TAG_AT(statuses, 3) == 3)
    call exchange
    do i = 1, 4
      CALL(MPI_Waitany, (4, requests, index, MPI_STATUS_IGNORE IERROR))
    end do
    ! MPICH 4.0 adds 1 to MPI_UNDEFINED as well.
    CHECK(index < 0)
    call exchange
    do
      CALL(MPI_Waitsome, (4, requests, done, indices, MPI_STATUSES_IGNORE IERROR))
      if (done == MPI_UNDEFINED) exit
    end do
    call exchange
    do
      CALL(MPI_Testany, (4, requests, index, flag, status IERROR))
      if (flag .and. index < 0) exit
      call nap
    end do
    call exchange
    do
      CALL(MPI_Testsome, (4, requests, done, indices, statuses IERROR))
      if (done == MPI_UNDEFINED) exit
      call nap
    end do
    call exchange
    do
      CALL(MPI_Test, (requests(4), flag, MPI_STATUS_IGNORE IERROR))
      CALL(MPI_Testall, (4, requests, flag, MPI_STATUSES_IGNORE IERROR))
      if (flag) exit
      call nap
    end do
  end subroutine

  subroutine persistent
    CALL(MPI_Recv_init, (in, 64, MPI_INTEGER, other, 0, comm, requests(1) IERROR))
    CALL(MPI_Send_init, (out, 6, MPI_INTEGER, other, 0, comm, requests(2) IERROR))
    MOVES(ANYBODY, 24, 24, MPI_Startall, (2, requests IERROR))
    CALL(MPI_Waitall, (2, requests, MPI_STATUSES_IGNORE IERROR))
    MOVES(peer, 0, 24, MPI_Start, (requests(1) IERROR))
    MOVES(peer, 24, 0, MPI_Start, (requests(2) IERROR))
    CALL(MPI_Waitall, (2, requests, statuses IERROR))
    do i = 1, 2
      CALL(MPI_Request_free, (requests(i) IERROR))
    end do
  end subroutine

  subroutine collectives
    HANDLE(MPI_Datatype) :: types(2)
    integer :: counts(2), places(2), got
    counts = [1, 2]
    places = [0, 16]
    types = MPI_INTEGER
    got = 4 * counts(peer + 1)
    MOVES(NOBODY, 0, 0, MPI_Barrier, (comm IERROR))
    MOVES(1, 28 * me, 28 * peer, MPI_Bcast, (in, 7, MPI_INTEGER, 0, comm IERROR))
    MOVES(0, 12, 12 * peer, MPI_Reduce, (out, in, 3, MPI_INTEGER, MPI_SUM, 1, comm IERROR))
    MOVES(NOBODY, got, 12, MPI_Allgatherv, (out, got / 4, MPI_INTEGER, in, counts, places, MPI_INTEGER, comm IERROR))
    counts = 3
    MOVES(NOBODY, 24, 24, MPI_Alltoallw, (out, counts, places, types, in, counts, places, types, comm IERROR))
    MOVES(NOBODY, 16, 16, MPI_Ialltoall, (out, 2, MPI_INTEGER, in, 2, MPI_INTEGER, comm, request IERROR))
    CALL(MPI_Wait, (request, MPI_STATUS_IGNORE IERROR))

    in = 1 + me
    MOVES(NOBODY, 8, 8, MPI_Allreduce, (MPI_IN_PLACE, in, 2, MPI_INTEGER, MPI_SUM, comm IERROR))
    CHECK(in(2) == 3)
    MOVES(NOBODY, 12, 24, MPI_Allgather, (MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, MPI_INTEGER, comm IERROR))
    CHECK(in(3) == 2 .and. in(6) == 1)
    call scatter_in_place
  end subroutine

  subroutine scatter_in_place
    if (me == 0) then
      MOVES(0, 16, 8, MPI_Scatter, (out, 2, MPI_INTEGER, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, 1, comm IERROR))
    else
      MOVES(0, 0, 8, MPI_Scatter, (out, 0, MPI_DATATYPE_NULL, in(1), 2, MPI_INTEGER, 1, comm IERROR))
    end if
  end subroutine

  ! MPI_BOTTOM, and a datatype handle that is used again for another size.
  subroutine datatypes
    HANDLE(MPI_Datatype) :: absolute
    integer(MPI_ADDRESS_KIND) :: address(1)
    call MPI_Get_address(in, address(1) IERROR)
    do i = 2, 3
      in = me
      call MPI_Type_create_hindexed(1, [i], address, MPI_INTEGER, absolute IERROR)
      call MPI_Type_commit(absolute IERROR)
      MOVES(peer, 4 * i, 0, MPI_Issend, (MPI_BOTTOM, 1, absolute, other, 0, comm, request IERROR))
      call MPI_Type_free(absolute IERROR)
      MOVES(peer, 0, 4 * i, MPI_Recv, (out, 64, MPI_INTEGER, other, 0, comm, status IERROR))
      CALL(MPI_Wait, (request, status IERROR))
      CHECK(out(i) == peer)
    end do
  end subroutine

  subroutine one_sided
    HANDLE(MPI_Win) :: window
    ! MPICH 4.0 rounds a window's address down, so its first elements are left alone.
    integer(MPI_ADDRESS_KIND), parameter :: size = 1024, first = 16, later = 32
    CALL(MPI_Win_create, (lanes, size, 4, MPI_INFO_NULL, comm, window IERROR))
    CALL(MPI_Win_fence, (0, window IERROR))
    MOVES(peer, 12, 0, MPI_Put, (out, 3, MPI_INTEGER, other, first, 3, MPI_INTEGER, window IERROR))
    MOVES(peer, 0, 20, MPI_Get, (in, 5, MPI_INTEGER, other, later, 5, MPI_INTEGER, window IERROR))
    CALL(MPI_Win_fence, (0, window IERROR))
    CALL(MPI_Win_free, (window IERROR))
  end subroutine

  ! The name is padded with blanks, and its length is a hidden argument.
  subroutine files
    HANDLE(MPI_File) :: file
    character(len=40) :: name = 'data.bin'
    integer(MPI_OFFSET_KIND) :: mine
    mine = 36 * me
    CALL(MPI_File_open, (comm, name, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file IERROR))
    MOVES(NOBODY, 36, 0, MPI_File_write_at_all, (file, mine, out, 9, MPI_INTEGER, MPI_STATUS_IGNORE IERROR))
    MOVES(NOBODY, 0, 8, MPI_File_read_at, (file, mine, in, 2, MPI_INTEGER, status IERROR))
    CALL(MPI_File_close, (file IERROR))
  end subroutine

  subroutine errors
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN IERROR)
    CALL(MPI_Send, (out, 1, MPI_INTEGER, 99, 0, comm, ierror))
    CHECK(ierror /= MPI_SUCCESS)
    CALL(MPI_Send, (out, 1, MPI_DATATYPE_NULL, other, 0, comm IERROR))
  end subroutine

end program
