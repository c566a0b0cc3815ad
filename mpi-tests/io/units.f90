! Each rank writes a formatted, an unformatted and a stream file, and reads them back once.
program units
  use mpi
  implicit none
  integer :: error, rank, unit, row, number
  double precision :: values(50000)
  character(len=8) :: suffix

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (suffix, '(".", i0)') rank
  values = 1

  open (newunit=unit, file='formatted'//trim(suffix), action='write')
  write (unit, '(i8)') (row, row = 1, 3000)
  close (unit)
  open (newunit=unit, file='unformatted'//trim(suffix), form='unformatted', action='write')
  write (unit) values
  close (unit)
  open (newunit=unit, file='stream'//trim(suffix), access='stream', action='write')
  write (unit) values, values
  close (unit)

  open (newunit=unit, file='formatted'//trim(suffix), action='read')
  read (unit, *) (number, row = 1, 3000)
  close (unit)
  open (newunit=unit, file='unformatted'//trim(suffix), form='unformatted', action='read')
  read (unit) values
  close (unit)
  open (newunit=unit, file='stream'//trim(suffix), access='stream', action='read')
  read (unit) values, values
  close (unit)

  if (number /= 3000) error stop
  call MPI_Finalize(error)
end program
