module halo
  implicit none
contains
  subroutine update(updates)
    integer, intent(inout) :: updates
    external :: mark
    call mark() ! @call
    updates = updates + 1
  end subroutine update
end module halo

program stencil
  use halo
  implicit none
  integer :: updates = 0
  call update(updates)
end program stencil
