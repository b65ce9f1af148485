"""Inputs that several test modules of coals.py share."""

SQUARE_COUNTS = ",x,y\np,3,1\nq,1,3\n"
RECTANGULAR_COUNTS = ",x,y,z\np,4,0,1\nq,3,1,0\nr,0,5,1\ns,1,1,6\n"
SPECIAL_CHARACTERS = ["%", "&", "_", "$", "#", "\\", "{", "[", ",", "=", "<", '"']
